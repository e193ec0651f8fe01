{{/*
Refuses a config that pgwhy would refuse. Helm checks a map against values.schema.json, but cannot see into the text
that --set-file gives, and has no function that applies a schema.
*/}}
{{- define "pgwhy.validate" -}}
{{- $config := include "pgwhy.config" . | fromJson -}}
{{- $schema := .Files.Get "config.schema.json" | fromJson -}}
{{- with include "pgwhy.problems" (list $schema $config "config") }}{{ fail (trim .) }}{{ end -}}

{{- range $section, $key := dict "routes" "to" "silences" "receivers" -}}
  {{- range $index, $entry := get $config $section | default list -}}
    {{- $names := get $entry $key | default list -}}
    {{- range ternary (list $names) $names (kindIs "string" $names) -}}
      {{- if not (hasKey ($config.receivers | default dict) .) -}}
        {{- fail (printf "config.%s.%d.%s: there is no receiver %q" $section $index $key .) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end }}

{{/*
Takes a list of a JSON Schema, a value and its path, and gives a line for each way in which the value fails. It knows
the keywords that config.schema.json uses, and never quotes a value, which may be a secret.
*/}}
{{- define "pgwhy.problems" -}}
{{- $schema := index . 0 }}{{ $value := index . 1 }}{{ $path := index . 2 -}}
{{- if kindIs "bool" $schema -}}
  {{- if not $schema }}{{ printf "%s: not allowed here\n" $path }}{{ end -}}
{{- else -}}
  {{- $type := get (dict "map" "object" "slice" "array" "string" "string" "bool" "boolean" "float64" "number" "invalid" "null") (kindOf $value) -}}
  {{- $expected := list -}}

  {{- with $schema.type -}}
    {{- $types := ternary (list .) . (kindIs "string" .) -}}
    {{- $fits := has $type $types -}}
    {{- if and (eq $type "number") (has "integer" $types) }}{{ $fits = eq (floor $value) $value }}{{ end -}}
    {{- if not $fits }}{{ $expected = append $expected (join " or " $types) }}{{ end -}}
  {{- end -}}
  {{- if and (hasKey $schema "const") (not (deepEqual $schema.const $value)) }}{{ $expected = append $expected (toJson $schema.const) }}{{ end -}}
  {{- if and $schema.enum (not (has $value $schema.enum)) }}{{ $expected = append $expected (print "one of " (join ", " $schema.enum)) }}{{ end -}}
  {{- if and $schema.pattern (eq $type "string") -}}
    {{- if not (regexMatch $schema.pattern $value) }}{{ $expected = append $expected (print "text that matches " $schema.pattern) }}{{ end -}}
  {{- end -}}

  {{- with get (dict "number" (list "imum" "") "string" (list "Length" " characters") "array" (list "Items" " items") "object" (list "Properties" " keys")) $type -}}
    {{- $size := $value -}}
    {{- if eq $type "string" }}{{ $size = len (splitList "" $value) }}{{ else if ne $type "number" }}{{ $size = len $value }}{{ end -}}
    {{- $least := print "min" (first .) }}{{ $most := print "max" (first .) -}}
    {{- if and (hasKey $schema $least) (lt (float64 $size) (float64 (get $schema $least))) }}{{ $expected = append $expected (print "at least " (get $schema $least) (last .)) }}{{ end -}}
    {{- if and (hasKey $schema $most) (gt (float64 $size) (float64 (get $schema $most))) }}{{ $expected = append $expected (print "at most " (get $schema $most) (last .)) }}{{ end -}}
  {{- end -}}

  {{- with $schema.anyOf -}}
    {{- $fits := false -}}
    {{- range . }}{{ $fits = or $fits (not (include "pgwhy.problems" (list . $value $path))) }}{{ end -}}
    {{- if not $fits }}{{ $expected = append $expected "another kind of value" }}{{ end -}}
  {{- end -}}

  {{- if $expected -}}
    {{- printf "%s: expected %s\n" $path ($schema.description | default (first $expected)) -}}
  {{- else -}}
    {{- range $schema.allOf }}{{ include "pgwhy.problems" (list . $value $path) }}{{ end -}}
    {{- with get $schema "if" -}}
      {{- $branch := ternary "then" "else" (empty (include "pgwhy.problems" (list . $value $path))) -}}
      {{- if hasKey $schema $branch }}{{ include "pgwhy.problems" (list (get $schema $branch) $value $path) }}{{ end -}}
    {{- end -}}

    {{- if and (eq $type "array") $schema.items -}}
      {{- range $index, $item := $value }}{{ include "pgwhy.problems" (list $schema.items $item (print $path "." $index)) }}{{ end -}}
    {{- else if eq $type "object" -}}
      {{- range $key, $item := $value -}}
        {{- $at := print $path "." $key -}}
        {{- with $schema.propertyNames }}{{ include "pgwhy.problems" (list . $key (print $at " (its name)")) }}{{ end -}}
        {{- if hasKey ($schema.properties | default dict) $key -}}
          {{- include "pgwhy.problems" (list (get $schema.properties $key) $item $at) -}}
        {{- else if $schema.additionalProperties -}}
          {{- include "pgwhy.problems" (list $schema.additionalProperties $item $at) -}}
        {{- else if kindIs "bool" $schema.additionalProperties -}}
          {{- printf "%s: unknown key\n" $at -}}
        {{- end -}}
      {{- end -}}
      {{- range $schema.required }}{{ if not (hasKey $value .) }}{{ printf "%s.%s: missing\n" $path . }}{{ end }}{{ end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end }}
