{{- if .Values.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "nodewhy.metadataWith" (dict "root" . "labels" .Values.podMonitor.labels) | nindent 2 }}
  namespace: {{ .Values.podMonitor.namespace | default (include "nodewhy.namespace" .) }}
spec:
  namespaceSelector:
    matchNames: [{{ include "nodewhy.namespace" . | quote }}]
  selector:
    matchLabels:
      {{- include "nodewhy.selector" . | nindent 6 }}
  podMetricsEndpoints:
    {{- $endpoint := .Values.podMonitor.endpoint | default dict }}
    - port: {{ $endpoint.port | default "metrics" }}
      interval: {{ $endpoint.interval | default .Values.podMonitor.interval }}
      # The alerts and the dashboard need job="nodewhy" and the node's name.
      relabelings:
        {{- with $endpoint.relabelings }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        - {action: replace, targetLabel: job, replacement: nodewhy}
        - {action: replace, targetLabel: node, sourceLabels: [__meta_kubernetes_pod_node_name]}
        # A replaced pod then continues its node's series.
        - {action: labeldrop, regex: pod}
      {{- with omit $endpoint "port" "interval" "relabelings" }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "nodewhy.metadataWith" (dict "root" . "labels" .Values.prometheusRule.labels) | nindent 2 }}
  namespace: {{ .Values.prometheusRule.namespace | default (include "nodewhy.namespace" .) }}
spec:
  {{- include "nodewhy.rules" . | nindent 2 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "nodewhy.metadataWith" (dict "root" . "name" (printf "%s-dashboard" (include "nodewhy.name" .))
    "labels" .Values.dashboard.labels "annotations" .Values.dashboard.annotations) | nindent 2 }}
  namespace: {{ .Values.dashboard.namespace | default (include "nodewhy.namespace" .) }}
data:
  nodewhy.json: {{ .Files.Get "files/dashboard.json" | fromJson | toJson | quote }}
{{- end }}
