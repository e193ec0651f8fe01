{{/* Short enough to take the suffix -cleanup. */}}
{{- define "pgwhy.name" -}}
{{- ternary .Release.Name (printf "%s-pgwhy" .Release.Name) (contains "pgwhy" .Release.Name) | replace "." "-" | trunc 55 | trimSuffix "-" -}}
{{- end }}

{{- define "pgwhy.instanceLabels" -}}
app.kubernetes.io/name: pgwhy
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The component keeps the cleanup pod out of the Service. */}}
{{- define "pgwhy.selector" -}}
{{ include "pgwhy.instanceLabels" . }}
app.kubernetes.io/component: watcher
{{- end }}

{{- define "pgwhy.labels" -}}
{{ include "pgwhy.instanceLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "pgwhy.metadata" -}}
name: {{ include "pgwhy.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "pgwhy.labels" . | nindent 2 }}
{{- end }}

{{/* Takes the weight. Only after the delete have the writers been told to stop. */}}
{{- define "pgwhy.hook" -}}
helm.sh/hook: post-delete
helm.sh/hook-weight: {{ . | quote }}
helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
