{{- if .Values.rbac.create }}
{{- $facts := include "pgwhy.facts" . | fromJson }}
{{- $watched := dict "root" . "namespaces" $facts.namespaces }}
{{- /* On an eks site a Lambda writes, through an access entry for this group. */}}
{{- $writer := merge (dict "group" (ternary ($facts.group | default "") "" (eq ($facts.access | default "") "eks"))) $watched }}

{{- include "pgwhy.grant" (merge (dict "purpose" "read" "rules" "pgwhy.rules.read") $watched) }}
{{- if $facts.writes }}
{{- include "pgwhy.grant" (merge (dict "purpose" "conditions" "rules" "pgwhy.rules.conditions") $writer) }}
{{- end }}
{{- if .Values.rbac.remediation }}
{{- include "pgwhy.grant" (merge (dict "purpose" "remediation" "rules" "pgwhy.rules.remediation") $writer) }}
{{- end }}
{{- if $facts.lease }}
{{- include "pgwhy.grant" (dict "root" . "namespaces" (list .Release.Namespace) "purpose" "lease" "rules" "pgwhy.rules.lease") }}
{{- end }}
{{- end }}
