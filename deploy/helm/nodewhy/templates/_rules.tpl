{{/* The groups of files/rules.yaml, with the changes that prometheusRule asks for. */}}
{{- define "nodewhy.rules" -}}
{{- $values := .Values.prometheusRule -}}
{{- $ours := "https://github.com/nodewhy/nodewhy/blob/main/docs" -}}
{{- $file := .Files.Get "files/rules.yaml" | replace $ours ($values.docsURL | default $ours | trimSuffix "/") | fromYaml -}}
{{- $changes := $values.alerts | default dict -}}
{{- $names := list -}}
{{- $groups := list -}}
{{- range $group := $file.groups -}}
  {{- $rules := list -}}
  {{- range $rule := $group.rules -}}
    {{- $change := get $changes ($rule.alert | default "") | default dict -}}
    {{- if $rule.alert -}}
      {{- $names = append $names $rule.alert -}}
      {{- $_ := mergeOverwrite $rule.labels ($values.alertLabels | default dict) ($change.labels | default dict) -}}
      {{- $_ := mergeOverwrite $rule.annotations ($values.alertAnnotations | default dict) ($change.annotations | default dict) -}}
    {{- end -}}
    {{- if include "nodewhy.isOn" $change.enabled }}{{ $rules = append $rules $rule }}{{ end -}}
  {{- end -}}
  {{- with $rules }}{{ $groups = append $groups (set $group "rules" .) }}{{ end -}}
{{- end -}}
{{- range $name, $_ := $changes -}}
  {{- if not (has $name $names) -}}
    {{- fail (printf "prometheusRule.alerts.%s: there is no such alert. The alerts are %s." $name (join ", " $names)) -}}
  {{- end -}}
{{- end -}}
{{ toYaml (dict "groups" $groups) }}
{{- end -}}
