{{- /* Of the release, only the claim and the ServiceAccount are left when these hooks run, so the Job brings the rest.
No hook may share its name with a normal object: Argo CD would take the two for one hook, and never create it. */}}
{{- $facts := include "pgwhy.facts" . | fromJson }}
{{- $name := printf "%s-cleanup" (include "pgwhy.name" .) }}
{{- if .Values.cleanup.enabled }}
{{- if .Values.rbac.create }}
{{- include "pgwhy.grant" (dict "root" . "hook" true "namespaces" $facts.namespaces "purpose" "cleanup" "rules" "pgwhy.rules.cleanup") }}
{{- if $facts.lease }}
{{- include "pgwhy.grant" (dict "root" . "hook" true "namespaces" (list .Release.Namespace) "purpose" "cleanup-lease" "rules" "pgwhy.rules.cleanupLease") }}
{{- end }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "pgwhy.labels" . | nindent 4 }}
  annotations:
    {{- include "pgwhy.hook" 0 | nindent 4 }}
data:
  config.json: |
    {{- include "pgwhy.config" . | nindent 4 }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "pgwhy.labels" . | nindent 4 }}
  annotations:
    {{- include "pgwhy.hook" 2 | nindent 4 }}
spec:
  # cleanup exits 2 until the last writer has let go of the state or the Lease.
  backoffLimit: {{ int .Values.cleanup.backoffLimit }}
  activeDeadlineSeconds: {{ int .Values.cleanup.activeDeadlineSeconds }}
  # A failed Job stays for an hour, for its logs.
  ttlSecondsAfterFinished: 3600
  template:
    metadata:
      labels:
        {{- merge (dict "app.kubernetes.io/component" "cleanup") (include "pgwhy.instanceLabels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      restartPolicy: Never
      {{- include "pgwhy.pod" (dict "root" . "configMap" $name) | nindent 6 }}
      containers:
        - {{ include "pgwhy.container" (dict "root" . "command" "cleanup") | indent 10 | trim }}
{{- end }}
{{- if $facts.lease }}
---
# The forwarder's Lease must outlast the release, for cleanup to wait on. Helm then replaces it with this one, which it deletes.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: {{ $facts.lease }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "pgwhy.labels" . | nindent 4 }}
  annotations:
    {{- include "pgwhy.hook" 3 | nindent 4 }}
{{- end }}
