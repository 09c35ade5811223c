{{- if and .Values.conditions (include "nodewhy.hasPolicy" .) }}
{{- $conditions := "['CNIFault', 'PodNetworkFault', 'RuntimeFault', 'KubeletFault', 'PodsFailing']" }}
# RBAC can't say "only your own Node", and nodes/status also lets its holder change labels.
{{ include "nodewhy.policy" (dict "who" "agent" "name" (include "nodewhy.name" .) "namespace" (include "nodewhy.namespace" .)
  "account" (include "nodewhy.serviceAccountName" .) "metadata" (include "nodewhy.metadata" .) "conditions" $conditions) }}
{{- end }}
