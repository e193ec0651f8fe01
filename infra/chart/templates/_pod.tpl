{{/* What the Deployment's pod and the cleanup pod share. Takes `root` and `configMap`. */}}
{{- define "pgwhy.pod" -}}
{{- $values := .root.Values -}}
serviceAccountName: {{ (include "pgwhy.facts" .root | fromJson).serviceAccount | quote }}
automountServiceAccountToken: true
enableServiceLinks: false
securityContext:
  {{- toYaml ($values.podSecurityContext | default dict) | nindent 2 }}
{{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- with get $values $key }}
{{ $key }}:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
volumes:
  - name: config
    configMap: { name: {{ .configMap }} }
  - name: tmp
    emptyDir: { sizeLimit: 256Mi }
  {{- if eq $values.mode "embedded" }}
  - name: state
    persistentVolumeClaim:
      claimName: {{ $values.persistence.existingClaim | default (include "pgwhy.name" .root) | quote }}
  {{- end }}
  {{- with $values.extraCAs }}
  {{- if and .configMap .secret }}
  {{- fail "set extraCAs.configMap or extraCAs.secret, not both" }}
  {{- else if or .configMap .secret }}
  - name: extra-cas
    {{- if .configMap }}
    configMap:
      name: {{ .configMap | quote }}
    {{- else }}
    secret:
      secretName: {{ .secret | quote }}
    {{- end }}
      items: [{ key: {{ .key | quote }}, path: ca.crt }]
  {{- end }}
  {{- end }}
  {{- with $values.extraVolumes }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{/* Takes `root`, and the `command` to run. */}}
{{- define "pgwhy.container" -}}
{{- $values := .root.Values -}}
{{- $hasCAs := or $values.extraCAs.configMap $values.extraCAs.secret -}}
name: pgwhy
{{- with $values.image }}
image: "{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.root.Chart.AppVersion }}{{ end }}"
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
args:
  - {{ .command }}
  - --config
  - /etc/pgwhy/config.json
  {{- if eq $values.mode "embedded" }}
  - --state-dir
  - /var/lib/pgwhy
  {{- end }}
  {{- if ne .command "cleanup" }}
  - --listen
  - ":8080"
  {{- end }}
{{- /* The user's come first, so that the proxy's can refer to them. */}}
{{- $env := $values.env | default list }}
{{- with $values.proxy.httpsProxy }}
{{- /* The kubelet expands the API server's address. The other two are the EKS Pod Identity agent's. */}}
{{- $direct := list "$(KUBERNETES_SERVICE_HOST)" "localhost" "127.0.0.1" ".svc" ".cluster.local" "169.254.170.23" "fd00:ec2::23" }}
{{- $env = append $env (dict "name" "HTTPS_PROXY" "value" .) }}
{{- $env = append $env (dict "name" "NO_PROXY" "value" (concat $direct ($values.proxy.noProxy | default list) | join ",")) }}
{{- end }}
{{- if eq $values.mode "embedded" }}
{{- /* Messages end with this command, and only the pod can read the state. */}}
{{- $history := printf "kubectl -n %s exec deployment/%s -- pgwhy history --config /etc/pgwhy/config.json --state-dir /var/lib/pgwhy" .root.Release.Namespace (include "pgwhy.name" .root) }}
{{- $env = append $env (dict "name" "PGWHY_HISTORY_COMMAND" "value" $history) }}
{{- end }}
{{- if $hasCAs }}
{{- $env = append $env (dict "name" "NODE_EXTRA_CA_CERTS" "value" "/etc/pgwhy-cas/ca.crt") }}
{{- end }}
{{- with $env }}
env:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- range $key := list "envFrom" "resources" "securityContext" }}
{{- with get $values $key }}
{{ $key }}:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
terminationMessagePolicy: FallbackToLogsOnError
volumeMounts:
  - { name: config, mountPath: /etc/pgwhy, readOnly: true }
  - { name: tmp, mountPath: /tmp }
  {{- if eq $values.mode "embedded" }}
  - { name: state, mountPath: /var/lib/pgwhy }
  {{- end }}
  {{- if $hasCAs }}
  - { name: extra-cas, mountPath: /etc/pgwhy-cas, readOnly: true }
  {{- end }}
  {{- with $values.extraVolumeMounts }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}
