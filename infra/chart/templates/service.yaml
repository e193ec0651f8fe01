apiVersion: v1
kind: Service
metadata:
  {{- include "pgwhy.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "pgwhy.selector" . | nindent 4 }}
  ports:
    - { name: http, port: 8080, targetPort: http }
