// A policy that selects a pod shuts out all that no policy admits, so one is added only where another is there.
import type { Database } from '../../../diagnosis/database.ts';
import { step } from '../../../diagnosis/steps/spec.ts';
import { createCommand, kubectl } from '../../../diagnosis/wording.ts';
import type { Fix } from '../../../model/diagnosis.ts';

function allow(database: Database, suffix: string, what: string, text: string, rules: object): Fix[] {
  return [
    step('read', 'See which network policies there are.', kubectl(database, 'get networkpolicies')),
    step(
      'change',
      text,
      createCommand(database, {
        apiVersion: 'networking.k8s.io/v1',
        kind: 'NetworkPolicy',
        metadata: { name: `${database.name}-${suffix}` },
        spec: { podSelector: { matchLabels: { 'cnpg.io/cluster': database.name } }, ...rules },
      }),
    ),
    step('change', `If none does, let ${what} through the firewall, security group or service mesh.`),
  ];
}

export function admitOperator(database: Database): Fix[] {
  const namespace = database.snapshot.operatorPods[0]?.metadata.namespace ?? '<OPERATOR_NAMESPACE>';
  const from = [{ namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } } }];
  return allow(
    database,
    'from-operator',
    "the operator's calls to port 8000 of the pods",
    'If a policy limits what may reach the pods, add one that admits the operator to port 8000. As the only one, it would shut clients out.',
    { policyTypes: ['Ingress'], ingress: [{ from, ports: [{ port: 8000 }] }] },
  );
}

export function reachApiServer(database: Database): Fix[] {
  return allow(
    database,
    'to-api-server',
    "the pods' calls to the Kubernetes API",
    "If a policy limits what the pods may reach, add one that opens the Kubernetes API's usual ports, 443 and 6443, to any address. As the only one, it would cut off replication.",
    { policyTypes: ['Egress'], egress: [{ ports: [{ port: 443 }, { port: 6443 }] }] },
  );
}
