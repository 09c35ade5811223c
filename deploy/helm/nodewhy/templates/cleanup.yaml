{{- /*
A post-delete hook: by then Helm has removed the agents' account and role, so
not even an agent on an unreachable node can write its conditions back. It runs
in metrics-only mode too, because an earlier revision may have written some.

Argo CD can't run a hook that has cluster-wide objects, and then never deletes the
Application. It shows as a render that has Argo's API and no cluster to look in.
*/}}
{{- $underArgoCD := and (.Capabilities.APIVersions.Has "argoproj.io/v1alpha1/Application") (not (lookup "v1" "Namespace" "" "kube-system")) }}
{{- if and .Values.cleanup.enabled (include "nodewhy.createsRBAC" .) (not $underArgoCD) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "nodewhy.cleanupMetadata" (list . 0) | nindent 2 }}
  namespace: {{ include "nodewhy.namespace" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "nodewhy.cleanupMetadata" (list . 0) | nindent 2 }}
rules:
  - apiGroups: [""]
    # The pods say on which Nodes another release's agent runs.
    resources: [nodes, pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
  {{- include "nodewhy.openshiftRule" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "nodewhy.cleanupMetadata" (list . 1) | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "nodewhy.name" . }}-cleanup
subjects:
  - kind: ServiceAccount
    name: {{ include "nodewhy.name" . }}-cleanup
    namespace: {{ include "nodewhy.namespace" . }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "nodewhy.cleanupMetadata" (list . 2) | nindent 2 }}
  namespace: {{ include "nodewhy.namespace" . }}
spec:
  backoffLimit: 4
  ttlSecondsAfterFinished: 3600
  template:
    metadata:
      {{- /* A Fargate profile for the namespace would claim this pod, and then refuse the host's network. */}}
      {{- include "nodewhy.podMetadata" (dict "root" . "selector" (include "nodewhy.cleanupSelector" .)
        "annotations" (dict "eks.amazonaws.com/compute-type" "ec2")) | nindent 6 }}
    spec:
      serviceAccountName: {{ include "nodewhy.name" . }}-cleanup
      restartPolicy: Never
      hostNetwork: true
      dnsPolicy: Default
      enableServiceLinks: false
      # A pod evicted from a dead node must vanish at once, or the Job never completes.
      terminationGracePeriodSeconds: 0
      {{- include "nodewhy.imagePullSecrets" . | nindent 6 }}
      {{- include "nodewhy.fields" (dict "nodeSelector" .Values.nodeSelector) | nindent 6 }}
      # A node that is NotReady for its CNI can run this pod; one whose runtime
      # is dead can't. So prefer nodes that are likely to be alive, and leave a
      # NotReady one after a while.
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference:
                matchExpressions:
                  - {key: node-role.kubernetes.io/control-plane, operator: Exists}
        podAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                namespaces: [kube-system]
                labelSelector:
                  matchLabels: {k8s-app: kube-dns}
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, operator: Exists}
        - {key: node.kubernetes.io/network-unavailable, operator: Exists}
        - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoSchedule}
        - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 45}
        - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 0}
        {{- with .Values.cleanup.tolerations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      containers:
        - name: cleanup
          image: {{ include "nodewhy.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - cleanup
            - --yes
            - --keep-agents
            - {{ printf "--release=%s" .Release.Name | quote }}
            {{- with .Values.apiServer }}
            - {{ printf "--server=%s" . | quote }}
            {{- end }}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 256Mi}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            runAsGroup: 65534
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
{{- end }}
