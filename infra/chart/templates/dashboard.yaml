{{- if .Values.grafanaDashboard.enabled }}
{{- if not (include "pgwhy.facts" . | fromJson).perDatabase }}
  {{- fail "grafanaDashboard.enabled needs config.metrics.perDatabase to be true" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "pgwhy.name" . }}-grafana
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "pgwhy.labels" . | nindent 4 }}
    {{- with .Values.grafanaDashboard.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- with .Values.grafanaDashboard.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  pgwhy.json: |
    {{- .Files.Get "dashboards/pgwhy.json" | nindent 4 }}
{{- end }}
