{{- /* The key is missing after `helm upgrade --reuse-values` from a release that lacked it. */}}
{{- $remediation := .Values.remediation | default dict }}
{{- if $remediation.enabled }}
{{- $name := printf "%s-confirm" (include "nodewhy.name" .) }}
{{- $selector := include "nodewhy.identity" (list . "nodewhy-confirm" "") }}
{{- $metadata := include "nodewhy.objectMetadata" (dict "root" . "name" $name "selector" $selector) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- $metadata | nindent 2 }}
  namespace: {{ include "nodewhy.namespace" . }}
{{- if include "nodewhy.createsRBAC" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- $metadata | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list]
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ include "nodewhy.namespace" . }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- $metadata | nindent 2 }}
  namespace: {{ include "nodewhy.namespace" . }}
spec:
  # One may be on the broken node.
  replicas: 2
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      {{- include "nodewhy.podMetadata" (dict "root" . "selector" $selector) | nindent 6 }}
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      {{- include "nodewhy.imagePullSecrets" . | nindent 6 }}
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- $selector | nindent 20 }}
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, operator: Exists}
        # It must be able to run in order to lift this taint.
        - {key: readiness.k8s.io/nodewhy, operator: Exists}
      containers:
        - name: confirm
          image: {{ include "nodewhy.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - confirm
            {{- with $remediation.after }}
            - --after={{ . }}
            {{- end }}
            {{- with $remediation.maxNodes }}
            - --max-nodes={{ . }}
            {{- end }}
            {{- with .Values.apiServer }}
            - {{ printf "--server=%s" . | quote }}
            {{- end }}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 256Mi}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            runAsNonRoot: true
            {{- if not (.Capabilities.APIVersions.Has "security.openshift.io/v1") }}
            runAsUser: 65534
            {{- end }}
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            capabilities:
              drop: [ALL]
{{- if include "nodewhy.hasPolicy" . }}
---
{{ include "nodewhy.policy" (dict "who" "confirmer" "name" $name "account" $name "namespace" (include "nodewhy.namespace" .)
  "metadata" $metadata "conditions" "['FaultConfirmed']") }}
{{- end }}
{{- end }}
