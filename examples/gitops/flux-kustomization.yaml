apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: databases
  namespace: flux-system
spec:
  interval: 10m
  sourceRef: { kind: GitRepository, name: flux-system }
  path: ./databases
  prune: false
  wait: true
  timeout: 30m
  healthCheckExprs:
    - apiVersion: postgresql.cnpg.io/v1
      kind: Cluster
      failed: >-
        has(status.conditions) &&
        !status.conditions.exists(c, c.type == 'cnpg.io/hibernation' && c.status == 'True') &&
        status.conditions.exists(c,
          c.status == 'False' && has(c.message) && c.message.endsWith(' (pgwhy)') &&
          has(c.observedGeneration) && c.observedGeneration == metadata.generation &&
          (c.type.endsWith('Provisioning') || (c.type.endsWith('Available') &&
            !(c.reason in ['Bootstrapping', 'Switchover', 'Restarting', 'Upgrading', 'Hibernated', 'Fenced']))))
      current: >-
        has(status.conditions) &&
        (status.conditions.exists(c, c.type == 'cnpg.io/hibernation' && c.status == 'True') ||
          (status.conditions.exists(c, c.type == 'Ready' && c.status == 'True') &&
            !status.conditions.exists(c,
              c.status == 'False' && has(c.message) && c.message.endsWith(' (pgwhy)') &&
              (c.type.endsWith('Provisioning') || (c.type.endsWith('Available') && c.reason != 'Fenced')))))
