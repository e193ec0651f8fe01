// Resizes that the operator itself holds up.
import type { Database, Instance } from '../../../diagnosis/database.ts';
import { fromOperatorLog } from '../../../diagnosis/evidence.ts';
import { recogniseRefusal } from '../../../diagnosis/refusals.ts';
import {
  forDatabase,
  forEachInstance,
  type DatabaseRule,
  type InstanceRule,
} from '../../../diagnosis/rule.ts';
import { allowExpansion, quoteCondition, resizeCondition } from '../../../diagnosis/rules/resize.ts';
import { validImage } from '../../../diagnosis/steps/image.ts';
import { step } from '../../../diagnosis/steps/spec.ts';
import { kubectl, refTo, shellQuoted } from '../../../diagnosis/wording.ts';
import type { Claim } from '../../../model/objects.ts';
import { createdAt, specOf } from '../../../model/pods.ts';
import { instant, latest, MINUTE } from '../../../text/time.ts';
import { claimsBehind } from '../claims-behind.ts';
import { quoteLine, standingLines } from '../operator-log.ts';
import { wakeOperator } from '../recipes/restart.ts';
import { meaningOf } from '../reconciler-errors.ts';
import { clusterOf, runsAtLeast } from '../recipes/cluster.ts';
import type { CnpgSnapshot } from '../schemas.ts';

const KIND = 'PersistentVolumeClaim';

/** The file system grows only under a pod, and older operators make no pod for a claim that is being resized. */
const waitsForPod: InstanceRule = (instance, database) => {
  const { status } = clusterOf(database);
  if (
    instance.pod ||
    instance.isNew ||
    database.operator.suspended ||
    database.operator.error ||
    database.snapshot.unread.pods
  )
    return undefined;
  if (database.instances.some(({ setup }) => setup && setup.state !== 'complete')) return undefined;
  const claim = instance.claims.find(
    (each) => resizeCondition(each) && !status.danglingPVC?.includes(each.metadata.name),
  );
  const condition = claim && resizeCondition(claim);
  if (!claim || !condition || runsAtLeast(database, [1, 27, 4], [1, 28, 2])) return undefined;
  const needsPod = condition.type === 'FileSystemResizePending';
  return {
    cause: 'ResizeStuck',
    object: refTo(KIND, claim),
    what: `the operator makes no pod for ${instance.name} until claim ${claim.metadata.name} has grown${needsPod ? ', which takes a pod' : ''}`,
    evidence: [quoteCondition(claim, condition)],
    fix: [
      needsPod
        ? step(
            'change',
            'Mount the claim once. The resize then ends, and the operator makes the pod.',
            mountOnce(claim, instance, database),
          )
        : step(
            'change',
            'Get the storage driver to finish the resize.',
            kubectl(database, `describe pvc ${claim.metadata.name}`),
          ),
      step(
        'disruptive',
        'Or upgrade the operator to 1.27.4, 1.28.2 or later, which does not wait. That restarts every instance.',
      ),
    ],
    since: Math.max(database.progressedAt, instant(condition.lastTransitionTime)),
    allowance: needsPod ? 0 : 10 * MINUTE,
    provisioning: true,
    inferred: true,
  };
};

/** It passes the restricted Pod Security level. It sets no fsGroup, which would change the modes of the data. */
function mountOnce({ metadata }: Claim, instance: Instance, database: Database): string {
  const { spec } = clusterOf(database);
  const images = database.instances.map(({ pod }) => pod && specOf(pod, database.container)?.image);
  const image = [...images, spec.imageName].map(validImage).find(Boolean) ?? '<IMAGE>';
  const name = `resize-${instance.name}`;
  const securityContext = {
    runAsNonRoot: true,
    runAsUser: spec.postgresUID ?? 26,
    allowPrivilegeEscalation: false,
    capabilities: { drop: ['ALL'] },
    seccompProfile: { type: 'RuntimeDefault' },
  };
  const pod = {
    containers: [
      {
        name,
        image,
        command: ['true'],
        securityContext,
        volumeMounts: [{ name: 'data', mountPath: '/mnt' }],
      },
    ],
    volumes: [{ name: 'data', persistentVolumeClaim: { claimName: metadata.name } }],
  };
  return [
    `run ${name} --restart=Never --image=${shellQuoted(image)} --overrides=${shellQuoted(JSON.stringify({ spec: pod }))}`,
    `wait pod/${name} --for=jsonpath='{.status.phase}'=Succeeded --timeout=10m`,
    `delete pod ${name}`,
  ]
    .map((args) => kubectl(database, args))
    .join(' && ');
}

/** The operator gets to the claims only when every instance runs, and a refusal leaves nothing but a line in its log. */
const sizeNotPassedOn: DatabaseRule<CnpgSnapshot> = (database) => {
  const { instances, operator, snapshot } = database;
  const cluster = snapshot.resource;
  if (operator.suspended || operator.error || cluster.spec.storage?.resizeInUseVolumes === false)
    return undefined;
  if (!database.serving || instances.some(({ ready, fenced }) => !ready && !fenced)) return undefined;
  const [behind] = claimsBehind(database);
  if (!behind) return undefined;

  const { claim, size, asked } = behind;
  const since = Math.max(createdAt(claim), latest(cluster.editedAt));
  const line = standingLines(database).find(({ about }) => !about);
  const steps =
    line &&
    (meaningOf(line.text)?.steps(database) ??
      recogniseRefusal(line.text, database)?.fix.concat(wakeOperator(database)));
  return {
    cause: 'ResizeStuck',
    object: refTo(KIND, claim),
    what: `the operator does not enlarge claim ${claim.metadata.name} to ${size}`,
    evidence: [
      ...(line ? [quoteLine(line)] : []),
      {
        source: `Spec of ${KIND}/${claim.metadata.name}`,
        text: `requests ${asked}, and the Cluster asks for ${size}`,
      },
      ...fromOperatorLog(database, database.now).gaps,
    ],
    fix: steps ?? [allowExpansion(claim), ...wakeOperator(database)],
    since,
    undated: true,
    operatorLogAt: since + MINUTE,
    background: true,
  };
};

export const resizeRules = [
  forEachInstance('resize without a pod', waitsForPod),
  forDatabase('new size', sizeNotPassedOn),
];
