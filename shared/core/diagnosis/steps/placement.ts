// A pod that gets no node, and a claim that gets no volume.
import type { Fix } from '../../model/diagnosis.ts';
import type { Claim } from '../../model/objects.ts';
import type { Database, Instance } from '../database.ts';
import { askForLess } from './resources.ts';
import { changeSpec, onlyIf, step } from './spec.ts';

/** The scheduler counts each node under the first test that it fails, so the later tests speak for the likeliest nodes. */
export function findNode(message: string, database: Database): { steps: Fix[]; editsSpec: boolean } {
  const edits = (...steps: Fix[]): { steps: Fix[]; editsSpec: boolean } => ({ steps, editsSpec: true });
  const { placement } = database.recipes.fields;
  const addNode = (what: string): Fix => step('change', `Or add a node ${what}.`);

  const scarce = /Insufficient ([\w./-]{0,100}\w)/.exec(message)?.[1];
  const less = scarce ? askForLess(database, scarce, 'Ask') : [];
  if (less.length > 0) return edits(...less, addNode(`with enough free ${scarce ?? ''}`));
  if (scarce) return { steps: [step('change', `Add a node with enough free ${scarce}.`)], editsSpec: false };

  const uncordon = (text: string): Fix => step('change', text, "kubectl uncordon '<NODE>'");
  if (/were unschedulable|node\.kubernetes\.io\/unschedulable/.test(message))
    return {
      steps: [uncordon('Uncordon a node that can run the pod and reach its volume.')],
      editsSpec: false,
    };
  if (/volume node affinity|PersistentVolume's node affinity/.test(message))
    return {
      steps: [
        step('change', 'Bring back or add a node that can reach its volume.'),
        step('read', 'See which nodes there are.', 'kubectl get nodes'),
      ],
      editsSpec: false,
    };
  if (/anti-affinity/.test(message))
    return edits(
      changeSpec(
        database,
        'Let instances share a node where they must. Losing that node then loses them all.',
        {
          antiAffinity: 'preferred',
        },
      ),
      addNode('that runs no other instance'),
    );
  if (/node affinity|node selector/.test(message))
    return edits(
      changeSpec(
        database,
        `Drop the node selector. A required node affinity in ${placement} must be relaxed too.`,
        {
          nodeSelector: null,
        },
      ),
      step(
        'change',
        'Or give a node the label that is asked for.',
        "kubectl label node '<NODE>' '<LABEL>=<VALUE>'",
      ),
    );
  if (/taint/.test(message)) {
    const key = /taint \{(\w[\w./-]{0,316}):/.exec(message)?.[1];
    // These say that the node is unwell or has another job, which tolerating them does not change.
    if (!key || !/^node(?:-role)?\.(?:cloudprovider\.)?kubernetes\.io\//.test(key))
      return edits(
        changeSpec(database, "Tolerate the nodes' taint. The patch replaces the list of tolerations.", {
          tolerate: key ?? '<TAINT_KEY>',
        }),
        addNode('without that taint'),
      );
    return {
      steps: [step('change', `Mend or add a node, so that one lacks the taint ${key}.`)],
      editsSpec: false,
    };
  }
  return edits(step('change', `Add a node that the scheduler does not object to, or relax ${placement}.`));
}

export function findVolume(claim: Claim, message: string, instance: Instance, database: Database): Fix[] {
  const { storageClassName } = claim.spec;
  const replace = database.recipes.replaceClaims?.(instance, database) ?? [];
  const useAnother = (text: string): Fix[] =>
    replace.length > 0
      ? [
          changeSpec(database, text, {
            storageClass: { claim: claim.metadata.name, name: '<STORAGE_CLASS>' },
          }),
        ]
      : [];
  const list = step('read', 'See which storage classes there are.', 'kubectl get storageclasses');

  if (!storageClassName) {
    const text = 'Make a storage class the default. From Kubernetes 1.28, a claim that waits gets it too.';
    const annotation = 'storageclass.kubernetes.io/is-default-class=true';
    return [
      step('change', text, `kubectl annotate --overwrite storageclass '<STORAGE_CLASS>' ${annotation}`),
      list,
    ];
  }
  const isMissing = /storageclass\S{0,20} "[^"]{1,253}" not found/.test(message);
  if (isMissing && replace.length > 0)
    return [...useAnother('Name a storage class that exists.'), ...replace, list];
  return [
    step(
      'change',
      isMissing
        ? `Create storage class ${storageClassName}: the claim keeps its class, and keeps trying.`
        : `Get the provisioner of storage class ${storageClassName} running, with room for the volume: the claim keeps trying.`,
    ),
    ...useAnother('Or name another storage class.'),
    ...onlyIf('you changed the class', replace),
    list,
  ];
}
