{{- if and .Values.scriptFiles (not .Values.config) }}
{{- fail "scriptFiles run only if config.scripts, or an override's scripts, names them" }}
{{- end }}
{{- with .Values.config }}
{{- include "nodewhy.checkReasons" $ }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "nodewhy.metadata" $ | nindent 2 }}
  namespace: {{ include "nodewhy.namespace" $ }}
data:
  config.yaml: |
    {{- toYaml . | nindent 4 }}
  {{- /* The kernel runs no script that has a byte-order mark or Windows line endings. */}}
  {{- range $name, $content := $.Values.scriptFiles }}
  {{ quote $name }}: {{ $content | trimPrefix "\ufeff" | replace "\r\n" "\n" | toJson }}
  {{- end }}
{{- end }}
