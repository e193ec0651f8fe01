apiVersion: kubernetes.m.crossplane.io/v1alpha1
kind: Object
metadata:
  name: pg
  namespace: db
spec:
  providerConfigRef: { kind: ClusterProviderConfig, name: default }
  forProvider:
    manifest:
      apiVersion: postgresql.cnpg.io/v1
      kind: Cluster
      metadata: { name: pg, namespace: db }
      spec: { instances: 3, storage: { size: 10Gi } }
  readiness:
    policy: DeriveFromCelQuery
    celQuery: >-
      has(object.status) && has(object.status.conditions) &&
      object.status.conditions.exists(c, c.type == 'Ready' && c.status == 'True') &&
      !object.status.conditions.exists(c, c.type == 'cnpg.io/hibernation' && c.status == 'True') &&
      !object.status.conditions.exists(c,
        c.type.endsWith('Available') && c.status == 'False' && has(c.message) && c.message.endsWith(' (pgwhy)'))
