# What pgwhy needs. Bind these with ClusterRoleBindings for every namespace, or with RoleBindings for some.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pgwhy-read
rules:
  - apiGroups: [postgresql.cnpg.io]
    resources: [clusters]
    verbs: [get, list, watch]
  - apiGroups: ['']
    resources: [pods, persistentvolumeclaims]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [acid.zalan.do]
    resources: [postgresqls]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [list, watch]
  # Without the rules below pgwhy still runs, and finds less or is less specific.
  - apiGroups: [postgresql.cnpg.io]
    resources: [backups, scheduledbackups, poolers, databases, publications, subscriptions, databaseroles]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [controllerrevisions, deployments]
    verbs: [list, watch]
  # Keep namespaces in a Role too: pgwhy then sees that its namespace is being deleted.
  - apiGroups: ['']
    resources: [resourcequotas, events, nodes, namespaces]
    verbs: [list, watch]
  - apiGroups: ['']
    resources: [pods/log]
    verbs: [get]
---
# For `run` and `cleanup`. Not needed with --dry-run or with conditions.enabled: false.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pgwhy-write
rules:
  - apiGroups: [postgresql.cnpg.io]
    resources: [clusters/status]
    verbs: [patch]
  - apiGroups: ['']
    resources: [events]
    verbs: [create]
---
# For remediation.mode request and auto. pgwhy never deletes anything.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pgwhy-rebuild
rules:
  - apiGroups: ['']
    resources: [pods]
    verbs: [patch]
  - apiGroups: ['']
    resources: [events]
    verbs: [create]
