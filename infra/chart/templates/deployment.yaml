{{- $isEmbedded := eq .Values.mode "embedded" }}
{{- if and $isEmbedded (gt (int .Values.replicas) 1) }}
{{- fail "mode embedded runs one replica, because one process holds the state; more need mode forward" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "pgwhy.metadata" . | nindent 2 }}
spec:
  replicas: {{ int .Values.replicas }}
  strategy:
    {{- if $isEmbedded }}
    type: Recreate
    {{- else }}
    type: RollingUpdate
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
    {{- end }}
  selector:
    matchLabels:
      {{- include "pgwhy.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "pgwhy.selector" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        checksum/config: {{ include "pgwhy.config" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "pgwhy.pod" (dict "root" . "configMap" (include "pgwhy.name" .)) | nindent 6 }}
      containers:
        - {{ include "pgwhy.container" (dict "root" . "command" (ternary "run" "forward" $isEmbedded)) | indent 10 | trim }}
          ports:
            - { name: http, containerPort: 8080 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
