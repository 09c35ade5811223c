{{/* The schema checks the rest of the config. It can't check reasons' names, because a signature or a script may declare one. */}}
{{- define "nodewhy.checkReasons" -}}
{{- $sections := dict "config" .Values.config -}}
{{- range $i, $override := .Values.config.overrides -}}
  {{- $_ := set $sections (printf "config.overrides.%d" $i) ($override | default dict) -}}
{{- end -}}
{{- $known := .Files.Get "files/reasons.yaml" | fromYamlArray -}}
{{- range $sections -}}
  {{- range concat (.signatures | default list) (.scripts | default list) | compact }}{{ $known = append $known .reason }}{{ end -}}
{{- end -}}
{{- range $path, $section := $sections -}}
  {{- range $reason, $_ := $section.reasons -}}
    {{- if not (has $reason $known) -}}
      {{- $hint := "" -}}
      {{- range $known }}{{ if eq (lower .) (lower $reason) }}{{ $hint = printf " (did you mean %s?)" . }}{{ end }}{{ end -}}
      {{- fail (printf "%s.reasons.%s: there is no such reason%s; `kubectl nodewhy reasons` lists them" $path $reason $hint) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end -}}
