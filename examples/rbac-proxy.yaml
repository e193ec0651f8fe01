# For postgresMetrics.source proxy, and for auto from outside the cluster. Read docs/security.md before you bind it: it reaches
# every port of every pod where it is bound.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pgwhy-proxy
rules:
  - apiGroups: ['']
    resources: [pods/proxy]
    verbs: [get]
