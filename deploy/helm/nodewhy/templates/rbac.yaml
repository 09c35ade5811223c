{{- if include "nodewhy.createsRBAC" . }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "nodewhy.metadata" . | nindent 2 }}
rules:
  # Its own Node, and rarely one small page of Nodes, to learn whether it has peers.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list]
  {{- if .Values.conditions }}
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
  {{- end }}
  {{- include "nodewhy.openshiftRule" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "nodewhy.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "nodewhy.name" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "nodewhy.serviceAccountName" . }}
    namespace: {{ include "nodewhy.namespace" . }}
{{- if .Values.conditions }}
---
# A Node has no namespace, so its Events live in "default".
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "nodewhy.metadata" . | nindent 2 }}
  namespace: default
rules:
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "nodewhy.metadata" . | nindent 2 }}
  namespace: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "nodewhy.name" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "nodewhy.serviceAccountName" . }}
    namespace: {{ include "nodewhy.namespace" . }}
{{- end }}
{{- end }}
