{{- /* Roles for people, which roles-policy.yaml confines. An upgrade with --reuse-values has no roles key. */}}
{{- $roles := .Values.roles | default dict }}
{{- if and (include "nodewhy.isOn" $roles.create) (include "nodewhy.createsRBAC" .) }}
{{- $name := include "nodewhy.name" . }}
{{- $developers := list }}
{{- range $roles.developers }}{{ $developers = concat $developers .subjects | uniq }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "nodewhy.roleMetadata" (list . "on-call") | nindent 2 }}
rules:
  {{- include "nodewhy.workloadRules" . | nindent 2 }}
  {{- include "nodewhy.nodeRules" . | nindent 2 }}
  {{- include "nodewhy.reachRule" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "nodewhy.roleMetadata" (list . "on-call") | nindent 2 }}
  namespace: {{ include "nodewhy.namespace" . }}
rules:
  # The agents' reports and snapshots.
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [get, create, nodewhy-confined]
  {{- if include "nodewhy.hasPolicy" . }}
  # `logs`. The admission policy allows only that one command.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create, nodewhy-confined]
  {{- end }}
---
# Bind this one in a developer's own namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "nodewhy.roleMetadata" (list . "developer") | nindent 2 }}
rules:
  {{- include "nodewhy.workloadRules" . | nindent 2 }}
  {{- include "nodewhy.reachRule" . }}
---
# Bind this one in the whole cluster. It shows nothing of other teams' pods.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "nodewhy.roleMetadata" (list . "node-reader") | nindent 2 }}
rules:
  {{- include "nodewhy.nodeRules" . | nindent 2 }}
  # `reach` and `canary` take the image from it.
  - apiGroups: [apps]
    resources: [daemonsets]
    resourceNames: [{{ $name }}]
    verbs: [get]
{{- with $roles.onCall }}
{{- $canary := printf "%s-canary" $name }}
{{ include "nodewhy.binding" (list $ "ClusterRole" "on-call" "" .) }}
{{ include "nodewhy.binding" (list $ "Role" "on-call" (include "nodewhy.namespace" $) .) }}
---
# Whoever may create a pod beside the agent can be root on any node, so `canary` gets a namespace that allows no privileges.
apiVersion: v1
kind: Namespace
metadata:
  {{- include "nodewhy.objectMetadata" (dict "root" $ "name" $canary "selector" (include "nodewhy.identity" (list $ "nodewhy-canary" ""))
    "labels" (dict "pod-security.kubernetes.io/enforce" "restricted")) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "nodewhy.roleMetadata" (list $ "canary") | nindent 2 }}
  namespace: {{ $canary }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, delete]
  - apiGroups: [""]
    resources: [limitranges]
    verbs: [list]
{{ include "nodewhy.binding" (list $ "Role" "canary" $canary .) }}
{{- end }}
{{- range $roles.developers }}
{{ include "nodewhy.binding" (list $ "ClusterRole" "developer" .namespace .subjects) }}
{{- end }}
{{- with $developers }}
{{ include "nodewhy.binding" (list $ "ClusterRole" "node-reader" "" .) }}
{{- end }}
{{- end }}

{{- define "nodewhy.workloadRules" -}}
- apiGroups: [""]
  resources: [pods, pods/log, events, persistentvolumeclaims, services, namespaces]
  verbs: [get, list]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [get, list]
- apiGroups: [networking.k8s.io]
  resources: [networkpolicies]
  verbs: [get, list]
- apiGroups: [apps]
  resources: [deployments, replicasets, statefulsets, daemonsets]
  verbs: [get, list]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list]
{{- end }}

{{- define "nodewhy.reachRule" }}
{{- if include "nodewhy.hasPolicy" . }}
  # `reach` connects from inside the pod. The admission policy allows only its container.
  - apiGroups: [""]
    resources: [pods/ephemeralcontainers]
    verbs: [patch, nodewhy-confined]
{{- end }}
{{- end }}

{{- define "nodewhy.nodeRules" -}}
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list]
# Whether the scheduler and the controller manager are alive.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [kube-scheduler, kube-controller-manager]
  verbs: [get]
{{- end }}

{{- /* Takes (list $ role). */}}
{{- define "nodewhy.roleMetadata" -}}
{{ include "nodewhy.objectMetadata" (dict "root" (first .) "name" (printf "%s-%s" (include "nodewhy.name" (first .)) (last .))
  "selector" (include "nodewhy.identity" (list (first .) "nodewhy" "roles"))) }}
{{- end }}

{{- /* Takes (list $ kind role namespace subjects). With no namespace, it binds in the whole cluster. */}}
{{- define "nodewhy.binding" -}}
{{- $root := index . 0 }}{{ $role := index . 2 }}{{ $namespace := index . 3 -}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if not $namespace }}Cluster{{ end }}RoleBinding
metadata:
  {{- include "nodewhy.roleMetadata" (list $root $role) | nindent 2 }}
  {{- with $namespace }}
  namespace: {{ . | quote }}
  {{- end }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ index . 1 }}
  name: {{ include "nodewhy.name" $root }}-{{ $role }}
subjects:
  {{- index . 4 | toYaml | nindent 2 }}
{{- end }}
