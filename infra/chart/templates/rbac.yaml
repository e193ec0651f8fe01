{{- if .Values.rbac.create }}
{{- $facts := include "pgwhy.facts" . | fromJson }}
{{- $watched := dict "root" . "namespaces" $facts.namespaces }}
{{- /* On an eks site Lambdas write, each through an access entry for its own group. */}}
{{- $groups := $facts.groups | default dict }}

{{- include "pgwhy.grant" (merge (dict "purpose" "read" "rules" "pgwhy.rules.read") $watched) }}
{{- if $facts.writes }}
{{- include "pgwhy.grant" (merge (dict "purpose" "conditions" "rules" "pgwhy.rules.conditions" "group" $groups.conditions) $watched) }}
{{- end }}
{{- if .Values.rbac.remediation }}
{{- include "pgwhy.grant" (merge (dict "purpose" "remediation" "rules" "pgwhy.rules.remediation" "group" $groups.remediate) $watched) }}
{{- end }}
{{- if $facts.lease }}
{{- include "pgwhy.grant" (dict "root" . "namespaces" (list .Release.Namespace) "purpose" "lease" "rules" "pgwhy.rules.lease") }}
{{- end }}
{{- end }}
