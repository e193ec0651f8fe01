{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ (include "pgwhy.facts" . | fromJson).serviceAccount | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "pgwhy.labels" . | nindent 4 }}
  {{- /* The cleanup Job runs after the delete, and IRSA and Pod Identity trust this name alone. */}}
  {{- $keep := ternary (dict "helm.sh/resource-policy" "keep") dict (not (empty .Values.cleanup.enabled)) }}
  {{- with merge $keep (.Values.serviceAccount.annotations | default dict) }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
