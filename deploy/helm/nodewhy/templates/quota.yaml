{{- if and (hasPrefix "system-" (.Values.priorityClassName | default "")) (ne (include "nodewhy.namespace" .) "kube-system") }}
# GKE admits a system priority class only in a namespace that has a quota for it. This one limits nothing.
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "nodewhy.metadata" . | nindent 2 }}
  namespace: {{ include "nodewhy.namespace" . }}
spec:
  hard:
    pods: 1G
  scopeSelector:
    matchExpressions:
      - scopeName: PriorityClass
        operator: In
        values: [{{ .Values.priorityClassName }}]
{{- end }}
