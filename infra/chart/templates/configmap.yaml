{{- include "pgwhy.validate" . -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "pgwhy.metadata" . | nindent 2 }}
data:
  config.json: |
    {{- include "pgwhy.config" . | nindent 4 }}
