import { pathOf } from '../harness/lab/api.ts';
import { Database } from '../harness/lab/database.ts';
import { describeLab } from '../harness/support/e2e.ts';
import * as make from '../harness/support/objects.ts';
import { startProxy } from '../harness/support/proxy.ts';
import { eventually, throughout, until } from '../harness/support/wait.ts';

const FOUR_CPUS = { resources: { requests: { cpu: '4' } } };

describeLab('a cluster that cannot be provisioned', ({ lab, own, watchedNamespace }) => {
  /** Deletes the namespace's Events and admits no more, so that the Job controller cannot repeat itself. */
  async function expireEvents({ namespace }) {
    const head = {
      apiVersion: 'admissionregistration.k8s.io/v1',
      metadata: { name: `no-events-${namespace}` },
    };
    const resourceRules = [
      { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['events'] },
    ];
    const validations = [{ expression: `request.namespace != '${namespace}'` }];
    await lab.api.create({
      ...head,
      kind: 'ValidatingAdmissionPolicy',
      spec: { matchConstraints: { resourceRules }, validations },
    });
    await lab.api.create({
      ...head,
      kind: 'ValidatingAdmissionPolicyBinding',
      spec: { policyName: head.metadata.name, validationActions: ['Deny'] },
    });

    const probe = {
      apiVersion: 'v1',
      kind: 'Event',
      metadata: { namespace, generateName: 'probe-' },
      involvedObject: { namespace },
    };
    await eventually(() => expect(lab.api.create(probe)).rejects.toThrow('denied request'));
    await lab.api.call('DELETE', `/api/v1/namespaces/${namespace}/events`);
  }

  test('a quota refusal shows with its numbers, outlives its Events, and clears when the quota is raised', async () => {
    const { namespace, slack } = await watchedNamespace();
    const quota = await lab.quota(namespace, { 'requests.cpu': '1' });
    const database = await Database.bootstrapping(lab, namespace, FOUR_CPUS);

    await eventually(async () => {
      const { message, observedGeneration } = await database.reaches('Provisioning=False/QuotaExceeded');
      expect(message).toContain('pg cannot start: it asks for 4 CPUs and quota team-quota has 1 left.');
      expect(message).toContain(
        'exceeded quota: team-quota, requested: requests.cpu=4, used: requests.cpu=0, limited: requests.cpu=1',
      );
      expect(observedGeneration).toBe(1);
    });
    await eventually(async () => {
      const ours = (await database.events()).filter(({ source }) => source.component === 'pgwhy');
      expect(ours).toMatchObject([
        { type: 'Warning', reason: 'QuotaExceeded', involvedObject: { kind: 'Cluster', name: 'pg' } },
      ]);
    });

    const before = await database.conditions();
    await expireEvents(database);
    await throughout(3000, async () => expect(await database.conditions()).toEqual(before));
    expect(await database.events()).toEqual([]);
    expect(before.Unrecoverable.status).toBe('False');

    await lab.api.patch(quota, { spec: { hard: { 'requests.cpu': '8' } } });
    await database.reaches('Provisioning=True/InProgress');
    await eventually(() =>
      expect(slack.texts()).toEqual([
        expect.stringMatching(/is blocked: QuotaExceeded/),
        expect.stringMatching(/^Resolved/),
      ]),
    );
  });

  test('detection is driven by the watch: a refusal is reported with no list or poll', async () => {
    const proxy = own(await startProxy(lab));
    const { namespace } = await watchedNamespace({
      kubeconfig: proxy.kubeconfig,
      config: { incidents: { settle: '1h' } },
    });
    proxy.requests.length = 0;
    const database = await Database.bootstrapping(lab, namespace, { serviceAccount: false });

    expect((await database.reaches('Provisioning=False/MissingReference')).message).toContain(
      'ServiceAccount pg does not exist',
    );
    // The Cluster is read only if the watch's copy turns out to be too old to patch.
    const cluster = `/apis/postgresql.cnpg.io/v1/namespaces/${namespace}/clusters/pg`;
    expect(proxy.reads().filter(({ path }) => path !== cluster)).toEqual([]);
    expect(proxy.requests).toContainEqual(
      expect.objectContaining({ method: 'PATCH', path: `${cluster}/status` }),
    );
  });

  test('an admission refusal whose Events are gone survives a restart that loses the state', async () => {
    const { namespace, service } = await watchedNamespace();
    await lab.api.create({
      apiVersion: 'v1',
      kind: 'LimitRange',
      metadata: { namespace, name: 'small' },
      spec: { limits: [{ type: 'Container', max: { memory: '512Mi' } }] },
    });
    const database = await Database.bootstrapping(lab, namespace);
    const before = await database.reaches('Provisioning=False/AdmissionDenied');
    expect(before.message).toContain('maximum memory usage per Container is 512Mi, but limit is 1Gi');

    await expireEvents(database);
    await throughout(1000, () => database.reaches('Provisioning=False/AdmissionDenied', 0));
    await service.stop('SIGKILL');
    const successor = await watchedNamespace({ config: { namespaces: [namespace] } });

    await eventually(() =>
      expect(successor.slack.texts()).toEqual([expect.stringMatching(/AdmissionDenied/)]),
    );
    expect((await database.events()).filter(({ reason }) => reason === 'FailedCreate')).toEqual([]);
    expect((await database.conditions()).Provisioning).toEqual(before);
  });

  test('a storage quota that refuses the first claim is found with no Event at all', async () => {
    const { namespace } = await watchedNamespace({ config: { grace: { default: '3s' } } });
    const quota = await lab.quota(namespace, { 'requests.storage': '5Gi' });
    const database = await Database.create(lab, namespace);
    const claim = make.claim(database.resource, 'pg-1');
    await eventually(() =>
      expect(lab.api.call('POST', `${pathOf(claim, false)}?dryRun=All`, claim)).rejects.toThrow(
        'exceeded quota',
      ),
    );

    const { message } = await database.reaches('Provisioning=False/QuotaExceeded');
    expect(message).toContain('it asks for 10Gi of storage and quota team-quota has 5Gi left');

    // The grace period since creation runs out; raising the quota must start a new one.
    await throughout(3500, () => database.reaches('Provisioning=False/QuotaExceeded', 0));
    await lab.api.patch(quota, { spec: { hard: { 'requests.storage': '50Gi' } } });
    await database.reaches('Provisioning=True/InProgress');
    await database.reaches('Provisioning=False/ProvisioningStalled');
  });

  test("other workloads moving the quota's usage cause no write", async () => {
    const { namespace } = await watchedNamespace();
    const quota = await lab.quota(namespace, { 'requests.cpu': '1' });
    const database = await Database.create(lab, namespace, FOUR_CPUS);
    const before = await database.reaches('Provisioning=False/QuotaExceeded');

    const containers = [{ name: 'web', image: 'web', resources: { requests: { cpu: '10m' } } }];
    await lab.api.create({
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { namespace, name: 'web' },
      spec: { containers, serviceAccountName: 'pg' },
    });
    expect((await lab.api.get(quota)).status.used).toEqual({ 'requests.cpu': '10m' });
    await throughout(3000, async () => expect((await database.conditions()).Provisioning).toEqual(before));
  });

  test('a pod that exactly fills the quota is not counted against it twice', async () => {
    const { namespace, service } = await watchedNamespace({ config: { grace: { QuotaExceeded: '2s' } } });
    await lab.quota(namespace, { 'requests.cpu': '4' });
    const database = await Database.bootstrapping(lab, namespace, FOUR_CPUS);
    await lab.api.setStatus(await database.jobPod(), make.running('initdb'));

    await database.reaches('Provisioning=True/InProgress');
    await throughout(3000, async () =>
      expect(JSON.stringify(await service.history())).not.toContain('QuotaExceeded'),
    );
  });

  test('Pod Security is named when it refuses the pod', async () => {
    const { namespace } = await watchedNamespace({
      labels: { 'pod-security.kubernetes.io/enforce': 'restricted' },
    });
    const database = await Database.create(lab, namespace);
    await database.addClaim('pg-1');
    const job = make.job(database.resource, 'pg-1', 'initdb');
    job.spec.template.spec.containers.push({ name: 'agent', image: 'agent' });
    await lab.api.create(job);
    expect((await database.reaches('Provisioning=False/AdmissionDenied')).message).toContain(
      'violates PodSecurity "restricted:latest"',
    );
  });

  test("the scheduler's refusal is reported when the grace period ends, though nothing changes then", async () => {
    const { namespace } = await watchedNamespace({ config: { grace: { Unschedulable: '4s' } } });
    const database = await Database.bootstrapping(lab, namespace, {
      resources: { requests: { cpu: '1000' } },
    });
    await database.reaches('Provisioning=True/InProgress');
    expect((await database.reaches('Provisioning=False/Unschedulable')).message).toContain(
      '1 Insufficient cpu',
    );
  });

  test('a claim that gets no volume is blamed, not the scheduling failure that follows', async () => {
    const { namespace, service } = await watchedNamespace({ config: { grace: { default: '3s' } } });
    const database = await Database.bootstrapping(lab, namespace, {
      volume: false,
      storage: { size: '1Gi', storageClass: 'gone' },
    });
    await eventually(async () => {
      expect((await database.reaches('Provisioning=False/PVCProvisioningFailed')).message).toContain(
        'storageclass.storage.k8s.io "gone" not found',
      );
    });
    expect(JSON.stringify(await service.history())).not.toContain('Unschedulable');
  });

  test('an image that does not exist is reported, and forgotten once the pod runs', async () => {
    const { namespace } = await watchedNamespace();
    const database = await Database.bootstrapping(lab, namespace);
    const pod = await database.jobPod();
    await lab.api.setStatus(
      pod,
      make.waiting('initdb', 'ErrImagePull', 'failed to resolve reference: not found'),
    );
    await database.reaches('Provisioning=False/ImagePullFailed');
    await lab.api.setStatus(pod, make.running('initdb'));
    expect((await database.reaches('Provisioning=True/InProgress')).message).not.toContain('image');
  });

  test('a Job is unrecoverable once the real Job controller fails it, and not while it retries', async () => {
    const { namespace } = await watchedNamespace({ config: { conditions: { stalled: true } } });
    const database = await Database.bootstrapping(lab, namespace, {
      role: 'full-recovery',
      job: { backoffLimit: 1 },
    });

    await database.endAttempt(1, make.NO_BACKUP);
    await until('a second attempt', () => database.jobPod());
    expect(await database.conditions()).toMatchObject({
      Unrecoverable: { status: 'False' },
      Provisioning: { status: 'True' },
    });

    await database.endAttempt(1, make.NO_BACKUP);
    const { message } = await database.reaches('Unrecoverable=True/JobFailed');
    expect(message).toContain('Job pg-1-full-recovery has failed for good');
    expect(message).toContain('no target backup found');
    expect(message).toMatch(/kubectl -n team-\d+ logs pg-1-full-recovery-\w+ -c full-recovery/);
    await database.reaches('Provisioning=False/RestoreFailed');
    await database.reaches('Stalled=True/RestoreFailed');

    await lab.api.remove(database.job);
    await database.reaches('Unrecoverable=False/Recoverable');
    expect(await database.conditions()).not.toHaveProperty('Stalled');
  });

  test('a serving cluster whose join failed is degraded, not unrecoverable', async () => {
    const { namespace } = await watchedNamespace();
    const database = await Database.create(lab, namespace, { instances: 2 });
    await database.serve(1);
    // In this order: the scheduler can take minutes to return to a pod whose claim was not yet bound.
    await database.addClaim('pg-2');
    const join = await database.addJob('pg-2', 'join', { backoffLimit: 0 });
    await database.endAttempt(
      1,
      make.logLine.program('pg_basebackup', 'pg_basebackup: error: could not read COPY data'),
      join,
    );

    await database.reaches('Degraded=True/CloneFailed');
    expect(await database.conditions()).toMatchObject({
      Available: { status: 'True' },
      Unrecoverable: { status: 'False' },
    });
  });
});
