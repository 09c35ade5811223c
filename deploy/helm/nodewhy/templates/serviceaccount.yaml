{{- $account := .Values.serviceAccount | default dict }}
{{- if include "nodewhy.isOn" $account.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "nodewhy.metadataWith" (dict "root" . "name" (include "nodewhy.serviceAccountName" .)
    "labels" $account.labels "annotations" $account.annotations) | nindent 2 }}
  namespace: {{ include "nodewhy.namespace" . }}
{{- end }}
