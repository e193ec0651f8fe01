{{- if .Values.prometheusRule.enabled }}
{{- $site := (include "pgwhy.facts" . | fromJson).site }}
{{- $name := include "pgwhy.name" . }}
{{- $ours := .Values.prometheusRule.selector | default (printf "namespace=%q,service=%q" .Release.Namespace $name) }}
{{- $dead := printf "pgwhy_events_total{%s,outcome=\"dead\"}" $ours }}
{{- $logs := printf "kubectl -n %s logs -l app.kubernetes.io/instance=%s --tail=50" .Release.Namespace .Release.Name }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "pgwhy.metadata" . | nindent 2 }}
    {{- with .Values.prometheusRule.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  groups:
    - name: pgwhy
      rules:
        - alert: PgwhyAbsent
          expr: |-
            absent(pgwhy_synced{ {{- $ours -}} })
          for: 5m
          labels: { severity: critical, site: {{ $site | quote }} }
          annotations:
            summary: pgwhy is not running on {{ $site }}, or cannot be scraped. Failing databases may go unreported.
            description: See why with kubectl -n {{ .Release.Namespace }} describe pods -l app.kubernetes.io/instance={{ .Release.Name }}
        # A standby always reports 0, so one synced replica is enough.
        - alert: PgwhyNotSynced
          expr: |-
            max(pgwhy_synced{ {{- $ours -}} }) == 0
          for: 5m
          labels: { severity: critical, site: {{ $site | quote }} }
          annotations:
            summary: pgwhy cannot watch {{ $site }}. Failing databases go unreported.
            description: Check the API server and pgwhy's permissions; {{ $logs }} names what fails.
        # The series appears at its first count, which increase() does not see.
        - alert: PgwhyDeadLetters
          expr: |-
            sum by (function) (increase({{ $dead }}[1h]) > 0 or ({{ $dead }} > 0 unless {{ $dead }} offset 1h))
          labels: { severity: warning, site: {{ $site | quote }} }
          annotations:
            summary: pgwhy on {{ $site }} gave up on work for {{ "{{ $labels.function }}" }} in the last hour.
            description: A message or a condition may be missing; {{ $logs }} gives the reason.
        {{- if eq .Values.mode "forward" }}
        - alert: PgwhyUnsentEvents
          expr: |-
            max(pgwhy_unsent_events{ {{- $ours -}} }) > 0
          for: 10m
          labels: { severity: warning, site: {{ $site | quote }} }
          annotations:
            summary: pgwhy on {{ $site }} has had events waiting for AWS for 10 minutes. Its diagnoses are out of date.
            description: Check its credentials and its route to EventBridge; {{ $logs }} gives the error.
        {{- end }}
{{- end }}
