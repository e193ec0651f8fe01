{{/*
Grants `rules` in each of `namespaces`, or cluster-wide if there are none, to `group` or else to the ServiceAccount.
`purpose` ends the name, and `hook` makes it part of the cleanup.
*/}}
{{- define "pgwhy.grant" -}}
{{- $root := .root -}}
{{- /* Releases of one name in two namespaces must not share a role. */ -}}
{{- $name := printf "%s:%s:%s" (include "pgwhy.name" $root) $root.Release.Namespace .purpose -}}
{{- range $namespace := .namespaces | default (list "") }}
{{- $role := ternary "ClusterRole" "Role" (empty $namespace) }}
{{- range $kind := list $role (print $role "Binding") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  {{- with $namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels:
    {{- include "pgwhy.labels" $root | nindent 4 }}
  {{- if $.hook }}
  annotations:
    {{- include "pgwhy.hook" (ternary 0 1 (eq $kind $role)) | nindent 4 }}
  {{- end }}
{{- if eq $kind $role }}
rules:
  {{- include $.rules $root | nindent 2 }}
{{- else }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: {{ $role }}, name: {{ $name | quote }} }
subjects:
  {{- if $.group }}
  - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: {{ $.group }} }
  {{- else }}
  - kind: ServiceAccount
    name: {{ (include "pgwhy.facts" $root | fromJson).serviceAccount | quote }}
    namespace: {{ $root.Release.Namespace | quote }}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- define "pgwhy.rules.read" -}}
- { apiGroups: [postgresql.cnpg.io], resources: [clusters], verbs: [get, list, watch] }
- { apiGroups: [""], resources: [pods, persistentvolumeclaims, resourcequotas, events], verbs: [list, watch] }
- { apiGroups: [batch], resources: [jobs, cronjobs], verbs: [list, watch] }
- { apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch] }
- apiGroups: [postgresql.cnpg.io]
  resources: [backups, scheduledbackups, poolers, databases, publications, subscriptions, databaseroles]
  verbs: [list, watch]
- { apiGroups: [acid.zalan.do], resources: [postgresqls], verbs: [list, watch] }
- { apiGroups: [apps], resources: [statefulsets, controllerrevisions], verbs: [list, watch] }
{{- /* In a Role these only let pgwhy watch that one Namespace, by which it sees its deletion. */}}
- { apiGroups: [""], resources: [nodes, namespaces], verbs: [list, watch] }
- { apiGroups: [apps], resources: [deployments], verbs: [list, watch] }
{{- if .Values.rbac.logs }}
- { apiGroups: [""], resources: [pods/log], verbs: [get] }
{{- end }}
{{- if .Values.rbac.podsProxy }}
- { apiGroups: [""], resources: [pods/proxy], verbs: [get] }
{{- end }}
{{- end }}

{{- define "pgwhy.rules.conditions" -}}
- { apiGroups: [postgresql.cnpg.io], resources: [clusters], verbs: [get] }
- { apiGroups: [postgresql.cnpg.io], resources: [clusters/status], verbs: [patch] }
- { apiGroups: [""], resources: [events], verbs: [create] }
{{- end }}

{{/* The guards read everything afresh, and on an eks site with no other role. */}}
{{- define "pgwhy.rules.remediation" -}}
- { apiGroups: [""], resources: [pods], verbs: [list, patch] }
- { apiGroups: [""], resources: [events], verbs: [create] }
- { apiGroups: [""], resources: [persistentvolumeclaims, nodes, namespaces], verbs: [list] }
- { apiGroups: [postgresql.cnpg.io], resources: [clusters], verbs: [get] }
- { apiGroups: [batch], resources: [jobs], verbs: [list] }
- { apiGroups: [apps], resources: [deployments], verbs: [list] }
{{- if .Values.rbac.logs }}
- { apiGroups: [""], resources: [pods/log], verbs: [get] }
{{- end }}
{{- if .Values.rbac.podsProxy }}
- { apiGroups: [""], resources: [pods/proxy], verbs: [get] }
{{- end }}
{{- end }}

{{/* RBAC cannot limit `create` to one name. */}}
{{- define "pgwhy.rules.lease" -}}
- { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create] }
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ (include "pgwhy.facts" . | fromJson).lease }}]
  verbs: [get, patch]
{{- end }}

{{- define "pgwhy.rules.cleanup" -}}
- { apiGroups: [postgresql.cnpg.io], resources: [clusters], verbs: [get, list] }
{{- if .Values.rbac.remediation }}
- { apiGroups: [""], resources: [pods], verbs: [list, patch] }
{{- end }}
{{- if (include "pgwhy.facts" . | fromJson).writes }}
- { apiGroups: [postgresql.cnpg.io], resources: [clusters/status], verbs: [patch] }
{{- end }}
{{- end }}

{{- define "pgwhy.rules.cleanupLease" -}}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ (include "pgwhy.facts" . | fromJson).lease }}]
  verbs: [get]
{{- end }}
