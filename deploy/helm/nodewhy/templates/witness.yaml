{{- $witness := .Values.witness | default dict }}
{{- if include "nodewhy.isOn" $witness.enabled }}
{{- if not $witness.priorityClassName }}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  {{- include "nodewhy.witnessMetadata" . | nindent 2 }}
description: The lowest priority, so that any pod may take the place of nodewhy's witness.
value: -2147483648
preemptionPolicy: Never
{{- end }}
---
# The agent finds other nodes' witnesses in this Service's EndpointSlices. kube-proxy ignores it.
apiVersion: v1
kind: Service
metadata:
  {{- include "nodewhy.witnessMetadata" . | nindent 2 }}
  namespace: {{ include "nodewhy.namespace" . }}
spec:
  clusterIP: None
  ipFamilyPolicy: PreferDualStack
  selector:
    {{- include "nodewhy.witnessSelector" . | nindent 4 }}
  ports:
    - {name: echo, port: 20261, protocol: UDP}
{{- if include "nodewhy.isOn" ($witness.networkPolicy).enabled }}
---
# Keeps a default-deny policy in this namespace from looking like a broken network.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "nodewhy.witnessMetadata" . | nindent 2 }}
  namespace: {{ include "nodewhy.namespace" . }}
spec:
  podSelector:
    matchLabels:
      {{- include "nodewhy.witnessSelector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - {port: 20261, protocol: TCP}
        - {port: 20261, protocol: UDP}
        - {port: 20262, protocol: UDP}
  # The addresses of the API server, of DNS and of the config's targets are not known here.
  egress:
    - {}
{{- end }}
---
# The agent sends its probes from this pod's network namespace. The pod itself only answers them.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "nodewhy.witnessMetadata" . | nindent 2 }}
  namespace: {{ include "nodewhy.namespace" . }}
spec:
  selector:
    matchLabels:
      {{- include "nodewhy.witnessSelector" . | nindent 6 }}
  # No witness has to be ready, so a full or broken node holds up neither a rollout nor `helm --wait=legacy`.
  {{- include "nodewhy.updates" (list . $witness.updateStrategy "100%") | nindent 2 }}
  template:
    metadata:
      {{- $outOfMesh := dict "sidecar.istio.io/inject" "false" "istio.io/dataplane-mode" "none" }}
      {{- $annotations := dict "cluster-autoscaler.kubernetes.io/safe-to-evict" "true" "linkerd.io/inject" "disabled" }}
      {{- include "nodewhy.podMetadata" (dict "root" . "selector" (include "nodewhy.witnessSelector" .)
        "labels" (merge $outOfMesh ($witness.podLabels | default dict) (.Values.podLabels | default dict))
        "annotations" (merge $annotations ($witness.podAnnotations | default dict))) | nindent 6 }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      dnsPolicy: Default
      priorityClassName: {{ $witness.priorityClassName | default (include "nodewhy.witnessName" .) }}
      # With any grace period, a node that can't remove the old pod's network would hold up an upgrade.
      terminationGracePeriodSeconds: 0
      # Not NoExecute: with such a taint a network keeps pods off a node until it is ready for them.
      tolerations:
        {{- $witness.tolerations | default (list (dict "operator" "Exists" "effect" "NoSchedule")) | toYaml | nindent 8 }}
      affinity:
        {{- include "nodewhy.affinity" ($witness.affinity | default .Values.affinity) | nindent 8 }}
      {{- include "nodewhy.imagePullSecrets" . | nindent 6 }}
      {{- $nodeSelector := merge dict ($witness.nodeSelector | default dict) (.Values.nodeSelector | default dict) }}
      {{- include "nodewhy.fields" (dict "nodeSelector" $nodeSelector) | nindent 6 }}
      # Nothing reads it. It makes kubelet mount a tmpfs for the witness, as it does for other pods' tokens.
      volumes:
        - name: control
          downwardAPI:
            items: [{path: name, fieldRef: {fieldPath: metadata.name}}]
      containers:
        - name: witness
          image: {{ include "nodewhy.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/usr/local/bin/nodewhy-witness]
          volumeMounts:
            - {name: control, mountPath: /control, readOnly: true}
          resources:
            {{- $resources := dict "requests" (dict "cpu" "1m" "memory" "8Mi") "limits" (dict "cpu" "200m" "memory" "32Mi") }}
            {{- mergeOverwrite $resources ($witness.resources | default dict) | toYaml | nindent 12 }}
          securityContext:
            runAsNonRoot: true
            {{- if not (.Capabilities.APIVersions.Has "security.openshift.io/v1") }}
            runAsUser: 65534
            runAsGroup: 65534
            {{- end }}
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
{{- if include "nodewhy.createsRBAC" . }}
{{- /* The agent reads the witnesses' and the DNS pods' addresses, and whether a silent peer's kubelet is alive. */}}
{{- range $namespace := list (include "nodewhy.namespace" .) "kube-system" "kube-node-lease" | uniq }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "nodewhy.witnessMetadata" $ | nindent 2 }}
  namespace: {{ $namespace }}
rules:
  {{- if eq $namespace "kube-node-lease" }}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get]
  {{- else }}
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, list]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "nodewhy.witnessMetadata" $ | nindent 2 }}
  namespace: {{ $namespace }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "nodewhy.witnessName" $ }}
subjects:
  - kind: ServiceAccount
    name: {{ include "nodewhy.serviceAccountName" $ }}
    namespace: {{ include "nodewhy.namespace" $ }}
{{- end }}
{{- end }}
{{- end }}
