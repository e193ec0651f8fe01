{{/* The config file, with the values that override it. JSON, which Helm and pgwhy cannot read differently. */}}
{{- define "pgwhy.config" -}}
{{- $config := .Values.config | default dict -}}
{{- if kindIs "string" $config -}}
  {{- $config = fromYaml $config | default dict -}}
  {{- with $config.Error }}{{ fail (printf "config is not a YAML map (pass a file with --set-file): %s" .) }}{{ end -}}
{{- end -}}
{{- $config = deepCopy $config -}}

{{- $site := .Values.site | default $config.site | required "set site, or config.site, to a name for this Kubernetes cluster" -}}
{{- if not (and (kindIs "string" $site) (regexMatch "^[A-Za-z0-9][\\w.-]{0,62}$" (toString $site))) -}}
  {{- fail (printf "site %v: expected a string of up to 63 letters, digits, dots, hyphens and underscores" $site) -}}
{{- end -}}
{{- $_ := set $config "site" $site -}}

{{- if not (kindIs "slice" ($config.namespaces | default list)) }}{{ fail "config.namespaces: expected a list" }}{{ end -}}
{{- range $config.namespaces -}}
  {{- if not (and (kindIs "string" .) .) }}{{ fail (printf "config.namespaces: expected a name in quotes, not %v" .) }}{{ end -}}
{{- end -}}

{{- if not .Values.rbac.conditions -}}
  {{- if and (eq .Values.mode "forward") (dig "enabled" true ($config.conditions | default dict)) -}}
    {{- fail "the AWS stack would go on trying to write conditions: set conditions.enabled to false in the config that both read" -}}
  {{- end -}}
  {{- $_ := set $config "conditions" (set ($config.conditions | default dict) "enabled" false) -}}
{{- end -}}

{{- $mode := dig "mode" "suggest" ($config.remediation | default dict) -}}
{{- if and .Values.rbac.create (ne $mode "suggest") (not .Values.rbac.remediation) -}}
  {{- fail (printf "config.remediation.mode is %s, which needs rbac.remediation to be true" $mode) -}}
{{- end -}}
{{- $source := dig "source" "auto" ($config.postgresMetrics | default dict) | toString -}}
{{- if and .Values.rbac.create (eq $source "proxy") (not .Values.rbac.podsProxy) -}}
  {{- fail "config.postgresMetrics.source is proxy, which needs rbac.podsProxy to be true" -}}
{{- end -}}
{{- toPrettyJson $config -}}
{{- end }}

{{/* What the other templates need to know from the config, as JSON. */}}
{{- define "pgwhy.facts" -}}
{{- $config := include "pgwhy.config" . | fromJson -}}
{{- $facts := dict
  "site" $config.site
  "namespaces" ($config.namespaces | default list | uniq)
  "writes" (dig "enabled" true ($config.conditions | default dict))
  "perDatabase" (dig "perDatabase" false ($config.metrics | default dict))
  "serviceAccount" (.Values.serviceAccount.name | default (include "pgwhy.name" .))
-}}

{{- if eq .Values.mode "forward" -}}
  {{- $entry := get ($config.sites | default dict) $config.site | default dict -}}
  {{- if not (has $entry.access (list "eks" "agent")) -}}
    {{- fail (printf "mode forward needs config.sites.%s.access, eks or agent: pass the config file that the CDK app reads" $config.site) -}}
  {{- end -}}

  {{- $lease := printf "pgwhy-%s" $config.site -}}

  {{- /* A mismatch would otherwise show only as an AccessDenied from AWS. */ -}}
  {{- $trusted := $entry.serviceAccount | default "pgwhy/pgwhy" -}}
  {{- $account := .Values.serviceAccount.name | default (base $trusted) -}}
  {{- $actual := printf "%s/%s" .Release.Namespace $account -}}
  {{- if and (ne $actual $trusted) (or $entry.oidcProviderArn (and $entry.clusterName (not $entry.principalArn))) -}}
    {{- fail (printf "the AWS role of site %s trusts the ServiceAccount %s, and this release would use %s: install it there, or set config.sites.%s.serviceAccount and deploy the stack again" $config.site $trusted $actual $config.site) -}}
  {{- end -}}

  {{- $stack := dig "name" "pgwhy" ($config.aws | default dict) -}}
  {{- $groups := dict -}}
  {{- range $writer := ternary (list "conditions" "remediate") list (eq $entry.access "eks") -}}
    {{- $_ := set $groups $writer (printf "%s-%s-%s" $stack $writer $config.site) -}}
  {{- end -}}
  {{- $facts = merge (dict "groups" $groups "access" $entry.access "lease" $lease "serviceAccount" $account) $facts -}}
{{- end -}}
{{- toJson $facts -}}
{{- end }}
