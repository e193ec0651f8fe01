import fc from 'fast-check';
import { formatQuantity, parseQuantity } from '../../shared/core/diagnosis/quota/quantity.ts';
import * as make from '../harness/support/objects.ts';
import { ago, World } from '../harness/support/world.ts';

const cpu = (amount) => ({ resources: { requests: { cpu: amount } } });
const arithmetic = async (world) => (await world.look()).finding?.evidence.map(({ text }) => text);
const isOverQuota = async (world, options?) => (await world.look(options)).finding?.cause === 'QuotaExceeded';

describe('quantities', () => {
  test.each([
    ['1', 1000n],
    ['0.1', 100n],
    ['.5', 500n],
    ['970m', 970n],
    ['100n', 1n],
    ['1e3', 1_000_000n],
    ['1E', 10n ** 21n],
    ['1.5Gi', 1_610_612_736_000n],
    ['1G', 10n ** 12n],
    ['10GB', undefined],
    ['', undefined],
    ['Gi', undefined],
  ])('%j is %s thousandths', (text, thousandths) => expect(parseQuantity(text)).toBe(thousandths));

  test('what is formatted reads back as the same amount', () => {
    const amounts = fc.tuple(
      fc.bigInt(0n, 5000n),
      fc.constantFrom(1n, 1000n, 1024n ** 3n * 1000n, 10n ** 12n),
    );
    fc.assert(
      fc.property(amounts, fc.constantFrom('requests.cpu', 'limits.memory'), ([count, unit], resource) => {
        expect(parseQuantity(formatQuantity(resource, count * unit))).toBe(count * unit);
      }),
      { seed: 1 },
    );
  });
});

describe('quota arithmetic, with no Event', () => {
  test('gives the numbers and the smallest raise that would do', async () => {
    const world = World.bootstrapping(cpu('4'));
    world.quota({ 'requests.cpu': '1' }, { 'requests.cpu': '30m' });
    expect(await world.look()).toMatchObject({
      summary: 'pg cannot start: it asks for 4 CPUs and quota team-quota has 970m left.',
      Provisioning: 'False/QuotaExceeded',
      inferred: true,
      finding: {
        object: { kind: 'Job', name: 'pg-1-initdb' },
        fix: [
          {
            text: 'In quota team-quota, raise requests.cpu to at least 4030m.',
            command: `kubectl -n db patch resourcequota team-quota --type=merge -p '{"spec":{"hard":{"requests.cpu":"4030m"}}}'`,
          },
          { text: 'Or ask for less CPU.' },
          {
            text: expect.stringMatching(/^If you changed the spec/),
            command: 'kubectl -n db delete job pg-1-initdb',
          },
        ],
      },
    });
  });

  test.each([
    [{ cpu: '0.3' }, { cpu: '100m' }, { requests: { cpu: 0.2 } }, false],
    [{ cpu: '0.3' }, { cpu: '101m' }, { requests: { cpu: 0.2 } }, true],
    [{ 'requests.memory': '1G' }, {}, { requests: { memory: '1Gi' } }, true],
    [{ 'requests.memory': '1024Mi' }, {}, { requests: { memory: '1Gi' } }, false],
    [{ 'requests.cpu': '1' }, {}, { limits: { cpu: '2' } }, true],
    [{ 'limits.cpu': '1' }, {}, { requests: { cpu: '2' } }, false],
    [{ 'limits.memory': '1Gi' }, {}, { requests: { memory: '1Gi' }, limits: { memory: '2Gi' } }, true],
    [{ 'hugepages-2Mi': '0' }, {}, { limits: { 'hugepages-2Mi': '512Mi' } }, true],
    [{ 'requests.example.com/fpga': '0' }, {}, { limits: { 'example.com/fpga': '1' } }, true],
    [{ pods: '5' }, { pods: '5' }, {}, true],
    [{ 'requests.cpu': '1' }, { 'requests.cpu': '9' }, { requests: { memory: '1Gi' } }, false],
  ])('hard %j, used %j, asking %j: over is %s', async (hard, used, resources, expected) => {
    const world = World.bootstrapping({ resources });
    world.quota(hard, used);
    expect(await isOverQuota(world)).toBe(expected);
  });

  test.each([
    ['an init container is not added to the main one', [{ ...cpu('2') }], '2'],
    ['a larger init container counts in its place', [{ ...cpu('3') }], '3'],
    ['a sidecar is added', [{ ...cpu('500m'), restartPolicy: 'Always' }], '2500m'],
    [
      'a sidecar is added to the init containers after it',
      [{ ...cpu('1'), restartPolicy: 'Always' }, { ...cpu('4') }],
      '5',
    ],
    ['but not to those before it', [{ ...cpu('4') }, { ...cpu('1'), restartPolicy: 'Always' }], '4'],
  ])('%s', async (_, initContainers, requested) => {
    const world = World.bootstrapping(cpu('2'));
    world.job.spec.template.spec.initContainers = initContainers.map((container, index) => ({
      name: `init${index}`,
      ...container,
    }));
    world.quota({ 'requests.cpu': '1' });
    expect(await arithmetic(world)).toEqual([
      `requested: requests.cpu=${requested}, used: requests.cpu=0, limited: requests.cpu=1`,
    ]);
  });

  const priority = (operator, values?) => ({
    scopeSelector: { matchExpressions: [{ scopeName: 'PriorityClass', operator, values }] },
  });
  test.each([
    [{ scopes: ['NotTerminating', 'NotBestEffort'] }, true],
    [{ scopes: ['Terminating'] }, false],
    [{ scopes: ['BestEffort'] }, false],
    [{ scopes: ['CrossNamespacePodAffinity'] }, false],
    [{ scopes: ['SomethingNew'] }, false],
    [priority('In', ['gold']), true],
    [priority('In', ['silver']), false],
    [priority('NotIn', ['gold']), false],
    [priority('Exists'), true],
    [priority('DoesNotExist'), false],
  ])('a quota scoped by %j applies: %s', async (scope, expected) => {
    const world = World.bootstrapping({ priorityClassName: 'gold' });
    world.quota({ pods: '0' }, {}, scope);
    expect(await isOverQuota(world)).toBe(expected);
  });

  test('a pod that exists, or that the Job counts as active, is not charged again', async () => {
    const world = World.bootstrapping(cpu('4'));
    world.quota({ 'requests.cpu': '4' }, { 'requests.cpu': '4' });
    world.job.status.active = 1;
    expect(await isOverQuota(world)).toBe(false);
    world.job.status.active = 0;
    world.attempt(make.running('initdb', ago(20)));
    expect((await world.look()).verdict).toBe('Progressing');
  });

  test('a full quota is no trouble for a database that has all its instances', async () => {
    const world = World.serving({ instances: 3 });
    world.quota(
      { 'requests.cpu': '1', 'requests.storage': '1Gi' },
      { 'requests.cpu': '3', 'requests.storage': '30Gi' },
    );
    expect((await world.look()).verdict).toBe('Healthy');
  });

  test('every claim of the first instance counts, and one that exists only once', async () => {
    const world = new World({
      walStorage: { size: '5Gi' },
      tablespaces: [{ name: 'Cold_data', storage: { size: '1Gi' } }],
    });
    const quota = world.quota({ 'requests.storage': '12Gi' });
    expect(await arithmetic(world)).toEqual([expect.stringContaining('requested: requests.storage=16Gi')]);

    world.add(make.claim(world.cluster, 'pg-1'), { phase: 'Pending' });
    quota.status.used['requests.storage'] = '10Gi';
    expect(await arithmetic(world)).toEqual([
      expect.stringContaining('requested: requests.storage=6Gi, used: requests.storage=10Gi'),
    ]);
    expect((await world.look()).finding.fix.at(-1).text).toContain(
      'Create the Cluster again from its present spec',
    );
  });

  test.each([
    ['standard.storageclass.storage.k8s.io/requests.storage', true],
    ['fast.storageclass.storage.k8s.io/requests.storage', false],
    ['persistentvolumeclaims', true],
    ['count/jobs.batch', true],
  ])('a quota of nothing on %s blocks a new database: %s', async (resource, expected) => {
    const world = new World();
    world.quota({ [resource]: '0' });
    expect(await isOverQuota(world)).toBe(expected);
  });

  test('a rollout that deleted the only pod and cannot replace it is an outage', async () => {
    const world = World.serving(cpu('2'));
    world.remove(world.pods[0]);
    world.quota({ 'requests.cpu': '1' });
    expect((await world.look()).verdict).toBe('Down/QuotaExceeded');
  });

  test('usage that still includes a pod deleted a moment ago is given time to fall', async () => {
    const world = World.serving();
    world.remove(world.pods[0]);
    world.quota({ 'requests.cpu': '1' }, { 'requests.cpu': '1' });
    expect((await world.look({ witnessed: { movedAt: ago(0) } })).verdict).toBe('Progressing');
    expect((await world.look({ witnessed: { movedAt: ago(1) } })).verdict).toBe('Down/QuotaExceeded');
  });

  test('the next replica is charged only when its turn has come', async () => {
    const world = World.serving({ instances: 3, running: 2 });
    world.quota({ 'requests.cpu': '2' }, { 'requests.cpu': '2' });
    expect((await world.look()).summary).toBe(
      'pg is serving, but pg-3 asks for 1 CPU and quota team-quota has none left.',
    );
    world.pods[1].status = make.running('postgres', ago(0), { ready: false });
    expect((await world.look()).verdict).toBe('Progressing');
  });

  test.each(['quotas', 'pods', 'jobs'])('nothing is concluded while the %s are unread', async (part) => {
    const world = World.bootstrapping(cpu('4'));
    world.quota({ 'requests.cpu': '1' });
    expect(await isOverQuota(world, { unread: { [part]: 'disconnected' } })).toBe(false);
  });
});

describe('a quota refusal in an Event', () => {
  function refused() {
    // The template asks for 1; an injected sidecar made it 4.
    const world = World.bootstrapping(cpu('1'));
    world.refuse(
      'exceeded quota: team-quota, requested: limits.memory=2Gi,requests.cpu=4, used: limits.memory=0,requests.cpu=0, limited: limits.memory=1Gi,requests.cpu=2',
    );
    return world;
  }

  test('needs no confirmation while the quota is as the Event saw it, and lists every resource', async () => {
    const world = refused();
    world.quota({ 'limits.memory': '1Gi', 'requests.cpu': '2' });
    const { inferred, finding } = await world.look();
    expect(inferred).toBe(false);
    expect(finding.fix[0].command).toContain('{"hard":{"limits.memory":"2Gi","requests.cpu":"4"}}');
  });

  test('stands until every resource has room, and is confirmed once the quota has moved', async () => {
    const world = refused();
    const quota = world.quota({ 'limits.memory': '8Gi', 'requests.cpu': '3' });
    expect(await world.look()).toMatchObject({
      summary: expect.stringContaining('4 CPUs and quota team-quota has 3 left'),
      inferred: true,
    });
    quota.status.hard['requests.cpu'] = '4';
    expect((await world.look()).verdict).toBe('Progressing');
  });

  test('is over when the quota is deleted, but not when it is merely unread', async () => {
    expect((await refused().look()).verdict).toBe('Progressing');
    expect((await refused().look({ unread: { quotas: 'forbidden' } })).verdict).toBe('Blocked/QuotaExceeded');
  });
});
