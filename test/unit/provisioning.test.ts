import * as make from '../harness/support/objects.ts';
import { ago, NOW, World } from '../harness/support/world.ts';

const unscheduled = (message, age) => ({
  phase: 'Pending',
  conditions: [
    { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message, lastTransitionTime: ago(age) },
  ],
});

describe('a refused pod', () => {
  test.each([
    ['QuotaExceeded', 'failed quota: compute: must specify limits.cpu for: initdb'],
    ['QuotaExceeded', 'insufficient quota to match these scopes: [{PriorityClass In [critical]}]'],
    ['AdmissionDenied', 'violates PodSecurity "baseline:latest": host namespaces'],
    ['AdmissionDenied', 'minimum cpu usage per Pod is 2, but request is 1'],
    [
      'AdmissionDenied',
      'memory max limit to request ratio per Container is 1, but provided ratio is 2.000000',
    ],
    [
      'AdmissionDenied',
      'unable to validate against any security context constraint: [provider restricted-v2: …]',
    ],
    [
      'AdmissionDenied',
      "ValidatingAdmissionPolicy 'owner' with binding 'all' denied request: no owner label",
    ],
    [
      'AdmissionDenied',
      'admission webhook "validate.kyverno.svc-fail" denied the request: secret "signing-key" not found',
    ],
    ['AdmissionDenied', 'pod node label selector conflicts with its namespace node label selector'],
    ['MissingReference', 'error looking up service account db/pg: serviceaccount "pg" not found'],
    ['MissingReference', 'no PriorityClass with name gold was found'],
    ['MissingReference', 'pod rejected: RuntimeClass "gvisor" not found'],
  ])('is %s at once: %s', async (cause, message) => {
    const world = World.bootstrapping({ age: 0 });
    world.refuse(message, 0);
    expect(await world.look()).toMatchObject({
      verdict: `Blocked/${cause}`,
      Provisioning: `False/${cause}`,
      Unrecoverable: 'False/Recoverable',
      finding: {
        severity: 'warning',
        evidence: [{ source: 'Event FailedCreate on Job/pg-1-initdb', text: message }],
      },
    });
  });

  test.each([
    ['Internal error occurred: failed calling webhook "a.example.com": EOF', 'AdmissionDenied'],
    ['status unknown for quota: compute, resources: pods', 'QuotaExceeded'],
    ['etcdserver: request timed out', 'ProvisioningStalled'],
  ])('"%s" may pass, so it is %s only if it lasts', async (message, cause) => {
    const verdicts = await Promise.all(
      [0, 30].map((age) => {
        const world = World.bootstrapping({ age });
        world.refuse(message, 0);
        return world.look();
      }),
    );
    expect(verdicts).toMatchObject([{ verdict: 'Progressing' }, { verdict: `Blocked/${cause}` }]);
    expect(verdicts[1].finding.evidence[0].text).toBe(message);
  });

  test('the newest refusal counts, whichever recorder wrote it', async () => {
    const world = World.bootstrapping();
    world.refuse('serviceaccount "pg" not found', 5);
    const newer = world.event(
      world.job,
      'FailedCreate',
      '(combined from similar events): Error creating: pods "x" is forbidden: violates PodSecurity',
      20,
    );
    Object.assign(newer, { lastTimestamp: null, eventTime: ago(20), series: { lastObservedTime: ago(1) } });
    expect((await world.look()).finding).toMatchObject({
      cause: 'AdmissionDenied',
      evidence: [{ text: 'violates PodSecurity' }],
    });
  });

  test('is no evidence once the Job has had a pod since', async () => {
    const world = World.bootstrapping();
    world.refuse('violates PodSecurity', 5);
    const pod = world.attempt(make.running('initdb', ago(1)), 1);
    expect((await world.look()).verdict).toBe('Progressing');
    pod.status = make.ended('initdb', 1, ago(0));
    expect((await world.look()).verdict).toBe('Progressing');
  });

  test('is evidence again if the retry after a failed pod is refused', async () => {
    const world = World.bootstrapping();
    world.attempt(make.ended('initdb', 1, ago(9)), 10);
    world.refuse('violates PodSecurity', 5);
    expect((await world.look()).verdict).toBe('Blocked/AdmissionDenied');
  });

  test.each([true, false])(
    'is no evidence about a Job that replaced the refused one (Event has a UID: %s)',
    async (hasUid) => {
      const world = World.bootstrapping();
      const event = world.refuse('violates PodSecurity', 5);
      if (!hasUid) delete event.involvedObject.uid;
      world.remove(world.job);
      world.add(make.job(world.cluster, 'pg-1', 'initdb'), {}, 1);
      expect((await world.look()).verdict).toBe('Progressing');
    },
  );

  test('is recalled from our own condition, word for word, until the Job is replaced', async () => {
    const world = World.bootstrapping();
    const event = world.refuse('maximum memory usage per Container is 512Mi, but limit is 1Gi');
    const { conditions } = await world.look();
    world.remove(event);
    world.cluster.status.conditions = conditions.map((condition) => ({
      ...condition,
      lastTransitionTime: ago(29),
    }));
    expect((await world.look()).conditions).toEqual(conditions);

    world.job.metadata.creationTimestamp = ago(1);
    expect((await world.look()).verdict).toBe('Progressing');
  });
});

describe('a pod that does not start', () => {
  test('is unschedulable after the grace period, which can be set by cause', async () => {
    const world = World.bootstrapping();
    world.attempt(unscheduled('0/3 nodes are available: 3 Insufficient memory.', 3), 3);
    expect((await world.look()).finding).toMatchObject({
      cause: 'Unschedulable',
      fix: [
        { command: expect.stringContaining('{"requests":{"memory":"<MEMORY>"}}') },
        { text: 'Or add a node with enough free memory.' },
        { command: 'kubectl -n db delete job pg-1-initdb' },
      ],
    });
    expect(await world.look({ config: { grace: { Unschedulable: '5m' } } })).toMatchObject({
      verdict: 'Progressing',
      pending: ['Unschedulable'],
      recheckAt: NOW + 120_000,
    });
  });

  test("is judged by its own condition, not by the scheduler's first Event", async () => {
    const world = World.bootstrapping();
    const pod = world.attempt(unscheduled('1 node(s) had untolerated taint', 10));
    world.event(pod, 'FailedScheduling', 'pod has unbound immediate PersistentVolumeClaims');
    expect((await world.look()).finding).toMatchObject({
      cause: 'Unschedulable',
      evidence: [{ text: '1 node(s) had untolerated taint' }],
    });
    pod.status = make.running('initdb', ago(5));
    expect((await world.look()).verdict).toBe('Progressing');
  });

  test('a replica gets 15 minutes to move off a cordoned node', async () => {
    const world = World.serving({ instances: 2 });
    const verdictAfter = async (minutes) => {
      world.pods[1].status = unscheduled('0/3 nodes are available: 1 node(s) were unschedulable', minutes);
      return (await world.look()).verdict;
    };
    expect([await verdictAfter(14), await verdictAfter(16)]).toEqual([
      'Progressing',
      'Degraded/Unschedulable',
    ]);
  });

  test('a claim that only waits for its first consumer is not blamed for the scheduler', async () => {
    const world = World.bootstrapping();
    world.claim.status.phase = 'Pending';
    world.event(
      world.claim,
      'WaitForFirstConsumer',
      'waiting for first consumer to be created before binding',
    );
    world.attempt(unscheduled('3 Insufficient cpu.', 10));
    expect((await world.look()).verdict).toBe('Blocked/Unschedulable');
  });

  test('a claim that failed to provision is one finding, and none once it is bound', async () => {
    const world = World.bootstrapping();
    world.claim.status.phase = 'Pending';
    world.event(world.claim, 'ProvisioningFailed', 'rpc error: VolumeLimitExceeded', 10);
    world.event(world.claim, 'ExternalProvisioning', 'Waiting for a volume to be created');
    const pod = world.attempt(unscheduled('pod has unbound immediate PersistentVolumeClaims', 20));
    expect((await world.look()).findings).toMatchObject([
      { cause: 'PVCProvisioningFailed', evidence: [{ text: 'rpc error: VolumeLimitExceeded' }, {}] },
    ]);
    expect((await world.look({ config: { grace: { PVCProvisioningFailed: '1h' } } })).verdict).toBe(
      'Progressing',
    );

    world.claim.status.phase = 'Bound';
    pod.status = make.running('initdb', ago(1));
    expect((await world.look()).verdict).toBe('Progressing');
  });

  test.each([
    ['ErrImagePull', 'manifest unknown', 0, 'Blocked/ImagePullFailed'],
    ['ErrImagePull', 'net/http: TLS handshake timeout', 1, 'Progressing'],
    ['ImagePullBackOff', 'Back-off pulling image', 3, 'Blocked/ImagePullFailed'],
    ['CreateContainerConfigError', 'secret "pg-app" not found', 0, 'Blocked/MissingReference'],
    [
      'CreateContainerConfigError',
      "couldn't find key username in Secret db/pg-app",
      0,
      'Blocked/MissingReference',
    ],
    ['ContainerCreating', undefined, 4, 'Progressing'],
    ['ContainerCreating', undefined, 30, 'Blocked/ProvisioningStalled'],
  ])('waiting with %s (%s) for %d minutes is %s', async (reason, message, age, verdict) => {
    const world = World.bootstrapping();
    world.attempt(make.waiting('initdb', reason, message, ago(age)), age);
    expect((await world.look()).verdict).toBe(verdict);
  });

  test.each([
    ['MountVolume.SetUp failed for volume "init" : configmap "init-sql" not found', 'MissingReference'],
    ['MountVolume.MountDevice failed for volume "pv-1" : mkfs failed', 'VolumeMountFailed'],
  ])('"%s" is %s', async (message, cause) => {
    const world = World.bootstrapping();
    world.event(
      world.attempt(make.waiting('initdb', 'PodInitializing', undefined, ago(30))),
      'FailedMount',
      message,
    );
    expect((await world.look()).finding).toMatchObject({ cause, evidence: [{ text: message }] });
  });
});

describe('a stall', () => {
  test('is reported when nothing has moved for the grace period and nothing says why', async () => {
    expect(await new World({}, 1).look()).toMatchObject({
      verdict: 'Progressing',
      Available: 'False/Bootstrapping',
      recheckAt: NOW + 60_000,
    });
    expect(await new World({}, 3).look()).toMatchObject({
      verdict: 'Blocked/ProvisioningStalled',
      inferred: true,
    });
    expect((await World.bootstrapping().look()).summary).toBe(
      'pg cannot start: Job pg-1-initdb gets no pod.',
    );
  });

  test('is not a restore that has run for hours', async () => {
    const world = World.bootstrapping({ role: 'full-recovery', age: 600 });
    world.attempt(make.running('full-recovery', ago(599)));
    expect(await world.look()).toMatchObject({ verdict: 'Progressing', pending: [] });
  });

  test('is not an error phase that began a moment ago', async () => {
    const world = World.bootstrapping({ age: 120 });
    world.attempt(make.running('initdb', ago(119)));
    world.cluster.status.phase =
      'Cluster cannot proceed to reconciliation due to an error while interacting with plugins';
    expect((await world.look({ witnessed: { phaseChangedAt: ago(1) } })).verdict).toBe('Progressing');
    expect((await world.look({ witnessed: { phaseChangedAt: ago(3) } })).verdict).toBe(
      'Blocked/PluginUnavailable',
    );
  });

  test('says what could not be read', async () => {
    const { finding } = await World.bootstrapping().look({
      unread: { events: 'missing permission to list events' },
    });
    expect(finding.evidence.at(-1).text).toContain('missing permission to list events');
  });

  test("gives way to the operator's own account of a refusal", async () => {
    const world = new World();
    world.cluster.status = {
      phase: 'Unable to create required cluster objects',
      phaseReason:
        'services "pg-r" is forbidden: exceeded quota: objects, requested: services=1, used: services=2, limited: services=2',
    };
    expect((await world.look()).findings).toMatchObject([{ cause: 'QuotaExceeded' }]);
  });
});

describe('a bootstrap Job', () => {
  function retrying(failures, log = make.NO_BACKUP) {
    const world = World.bootstrapping({ role: 'full-recovery' });
    for (let index = 0; index < failures; index++) {
      const age = 6 - index * 1.5;
      world.logs[world.attempt(make.ended('full-recovery', 1, ago(age - 0.2)), age).metadata.name] = log;
    }
    world.job.status.failed = failures;
    return world;
  }

  test('that has failed for good is unrecoverable, and quotes the decisive line', async () => {
    const log = [
      make.logLine.program('psql', 'ERROR: extension "nope" is not available'),
      make.logLine.manager('Error while bootstrapping', 'exit status 3'),
    ];
    const { conditions, ...result } = await World.bootstrapping().failJob(log.join('\n')).look();
    expect(result).toMatchObject({ verdict: 'Blocked/JobFailed', Unrecoverable: 'True/JobFailed' });
    expect(conditions.find(({ type }) => type === 'Unrecoverable').message).toMatch(
      /Job pg-1-initdb has failed for good\. See: kubectl -n db logs pg-1-initdb-\w+ -c initdb\. .*extension "nope" is not available/,
    );
  });

  test('is known by the label on its pod template, as operator 1.23 leaves it', async () => {
    const world = World.bootstrapping().failJob('');
    world.job.metadata.labels = { 'cnpg.io/cluster': 'pg' };
    expect((await world.look()).Unrecoverable).toBe('True/JobFailed');
  });

  test('says why the log is missing', async () => {
    expect((await World.bootstrapping().failJob().look()).finding.evidence.at(-1).text).toMatch(
      /^not read.*forbidden/,
    );
  });

  test('that is still retrying is never unrecoverable, and is blocked only after several failures', async () => {
    const second = retrying(2);
    second.attempt(make.running('full-recovery', ago(0)), 0);
    expect(await second.look()).toMatchObject({ verdict: 'Progressing', Unrecoverable: 'False/Recoverable' });
    expect(await retrying(4).look()).toMatchObject({
      verdict: 'Blocked/RestoreFailed',
      Unrecoverable: 'False/Recoverable',
    });
  });

  test('stays blocked while it tries again, until an attempt outlasts the failed ones', async () => {
    const world = retrying(4);
    world.attempt(make.running('full-recovery', ago(0)), 0);
    expect((await world.look()).verdict).toBe('Blocked/RestoreFailed');
    expect((await world.look({ at: NOW + 600_000 })).verdict).toBe('Progressing');
  });

  test('a failed join leaves a serving cluster recoverable, even while its primary is down', async () => {
    const world = World.serving({ instances: 2, running: 1 });
    world.add(make.claim(world.cluster, 'pg-2'), { phase: 'Bound' });
    world.failJob('', world.add(make.job(world.cluster, 'pg-2', 'join')));
    const serving = await world.look();
    expect(serving).toMatchObject({
      verdict: 'Degraded/JobFailed',
      Available: 'True/PrimaryReady',
      Unrecoverable: 'False/Recoverable',
    });
    expect(serving.finding.fix.map(({ command }) => command)).toContain(
      String.raw`test "$(kubectl -n db get pvc pg-2 -o jsonpath='{.metadata.annotations.cnpg\.io/pvcStatus}')" = initializing && ` +
        'kubectl -n db delete job pg-2-join && kubectl -n db delete pvc pg-2',
    );

    world.pods[0].status = make.crashLooping({ at: ago(1) });
    const down = await world.look();
    expect(down).toMatchObject({ verdict: 'Down/CrashLoop', Unrecoverable: 'False/Recoverable' });
    expect(JSON.stringify(down.findings)).not.toContain('delete pvc');
  });

  test("another workload's failed Job that carries the cluster's label is not ours", async () => {
    const world = World.serving();
    const dump = make.job(world.cluster, 'pg-1', 'dump');
    delete dump.metadata.labels['cnpg.io/jobRole'];
    expect((await world.failJob('', world.add(dump)).look()).verdict).toBe('Healthy');
  });
});
