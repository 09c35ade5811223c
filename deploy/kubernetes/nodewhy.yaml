# Generated from deploy/helm/nodewhy by `make generate`. Do not edit.
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: nodewhy-witness
  labels:
    app.kubernetes.io/component: witness
    app.kubernetes.io/instance: nodewhy
    app.kubernetes.io/name: nodewhy-witness
    app.kubernetes.io/version: v0.3.0
description: The lowest priority, so that any pod may take the place of nodewhy's witness.
value: -2147483648
preemptionPolicy: Never
---
# Keeps a default-deny policy in this namespace from looking like a broken network.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nodewhy-witness
  labels:
    app.kubernetes.io/component: witness
    app.kubernetes.io/instance: nodewhy
    app.kubernetes.io/name: nodewhy-witness
    app.kubernetes.io/version: v0.3.0
  namespace: kube-system
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: nodewhy-witness
      app.kubernetes.io/instance: "nodewhy"
      app.kubernetes.io/component: witness
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - {port: 20261, protocol: TCP}
        - {port: 20261, protocol: UDP}
        - {port: 20262, protocol: UDP}
  # The addresses of the API server, of DNS and of the config's targets are not known here.
  egress:
    - {}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nodewhy
  labels:
    app.kubernetes.io/component: agent
    app.kubernetes.io/instance: nodewhy
    app.kubernetes.io/name: nodewhy
    app.kubernetes.io/version: v0.3.0
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nodewhy
  labels:
    app.kubernetes.io/component: agent
    app.kubernetes.io/instance: nodewhy
    app.kubernetes.io/name: nodewhy
    app.kubernetes.io/version: v0.3.0
rules:
  # Its own Node, and rarely one small page of Nodes, to learn whether it has peers.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: nodewhy
  labels:
    app.kubernetes.io/component: agent
    app.kubernetes.io/instance: nodewhy
    app.kubernetes.io/name: nodewhy
    app.kubernetes.io/version: v0.3.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: nodewhy
subjects:
  - kind: ServiceAccount
    name: nodewhy
    namespace: kube-system
---
# A Node has no namespace, so its Events live in "default".
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nodewhy
  labels:
    app.kubernetes.io/component: agent
    app.kubernetes.io/instance: nodewhy
    app.kubernetes.io/name: nodewhy
    app.kubernetes.io/version: v0.3.0
  namespace: default
rules:
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nodewhy-witness
  labels:
    app.kubernetes.io/component: witness
    app.kubernetes.io/instance: nodewhy
    app.kubernetes.io/name: nodewhy-witness
    app.kubernetes.io/version: v0.3.0
  namespace: kube-system
rules:
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nodewhy-witness
  labels:
    app.kubernetes.io/component: witness
    app.kubernetes.io/instance: nodewhy
    app.kubernetes.io/name: nodewhy-witness
    app.kubernetes.io/version: v0.3.0
  namespace: kube-node-lease
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nodewhy
  labels:
    app.kubernetes.io/component: agent
    app.kubernetes.io/instance: nodewhy
    app.kubernetes.io/name: nodewhy
    app.kubernetes.io/version: v0.3.0
  namespace: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: nodewhy
subjects:
  - kind: ServiceAccount
    name: nodewhy
    namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nodewhy-witness
  labels:
    app.kubernetes.io/component: witness
    app.kubernetes.io/instance: nodewhy
    app.kubernetes.io/name: nodewhy-witness
    app.kubernetes.io/version: v0.3.0
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: nodewhy-witness
subjects:
  - kind: ServiceAccount
    name: nodewhy
    namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nodewhy-witness
  labels:
    app.kubernetes.io/component: witness
    app.kubernetes.io/instance: nodewhy
    app.kubernetes.io/name: nodewhy-witness
    app.kubernetes.io/version: v0.3.0
  namespace: kube-node-lease
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: nodewhy-witness
subjects:
  - kind: ServiceAccount
    name: nodewhy
    namespace: kube-system
---
# The agent finds other nodes' witnesses in this Service's EndpointSlices. kube-proxy ignores it.
apiVersion: v1
kind: Service
metadata:
  name: nodewhy-witness
  labels:
    app.kubernetes.io/component: witness
    app.kubernetes.io/instance: nodewhy
    app.kubernetes.io/name: nodewhy-witness
    app.kubernetes.io/version: v0.3.0
  namespace: kube-system
spec:
  clusterIP: None
  ipFamilyPolicy: PreferDualStack
  selector:
    app.kubernetes.io/name: nodewhy-witness
    app.kubernetes.io/instance: "nodewhy"
    app.kubernetes.io/component: witness
  ports:
    - {name: echo, port: 20261, protocol: UDP}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nodewhy
  labels:
    app.kubernetes.io/component: agent
    app.kubernetes.io/instance: nodewhy
    app.kubernetes.io/name: nodewhy
    app.kubernetes.io/version: v0.3.0
  namespace: kube-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: nodewhy
      app.kubernetes.io/instance: "nodewhy"
      app.kubernetes.io/component: agent
  # An agent that refuses its config never becomes ready, so the rollout stops at the first nodes.
  minReadySeconds: 5
  revisionHistoryLimit: 10
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/component: agent
        app.kubernetes.io/instance: nodewhy
        app.kubernetes.io/name: nodewhy
        app.kubernetes.io/version: v0.3.0
    spec:
      serviceAccountName: nodewhy
      automountServiceAccountToken: true
      # The agent must start where the pod network and cluster DNS do not work.
      hostNetwork: true
      hostPID: true
      dnsPolicy: Default
      enableServiceLinks: false
      terminationGracePeriodSeconds: 10
      priorityClassName: system-node-critical
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: eks.amazonaws.com/compute-type
                operator: NotIn
                values:
                - fargate
              - key: type
                operator: NotIn
                values:
                - virtual-kubelet
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
      - operator: Exists
      containers:
        - name: nodewhy
          image: "localhost/nodewhy:v0.3.0"
          imagePullPolicy: IfNotPresent
          command:
            - /usr/local/bin/nodewhy-agent
          args:
            - run
            - --path.rootfs=/host
            - --node-name=$(NODE_NAME)
            - --web.listen-address=:20260
            # To use one fixed address for the API server, add --api-server=https://HOST:6443.
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            # Where `kubectl exec ... -- nodewhy status` finds the agent.
            - name: NODEWHY_ADDRESS
              value: "127.0.0.1:20260"
          ports:
            - name: metrics
              containerPort: 20260
          # On loopback, /healthz needs neither TLS nor credentials.
          startupProbe:
            httpGet:
              host: 127.0.0.1
              port: metrics
              path: /healthz
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 300
          # Patient: on a node whose runtime is sick, a killed agent does not come back.
          livenessProbe:
            httpGet:
              host: 127.0.0.1
              port: metrics
              path: /healthz
            periodSeconds: 60
            timeoutSeconds: 10
            failureThreshold: 5
          resources:
            limits:
              cpu: 500m
              memory: 256Mi
            requests:
              cpu: 10m
              memory: 64Mi
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            privileged: true
            readOnlyRootFilesystem: true
            runAsUser: 0
          volumeMounts:
            - name: host
              mountPath: /host
              readOnly: true
              mountPropagation: HostToContainer
      volumes:
        - name: host
          hostPath:
            path: /
            type: Directory
---
# The agent sends its probes from this pod's network namespace. The pod itself only answers them.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nodewhy-witness
  labels:
    app.kubernetes.io/component: witness
    app.kubernetes.io/instance: nodewhy
    app.kubernetes.io/name: nodewhy-witness
    app.kubernetes.io/version: v0.3.0
  namespace: kube-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: nodewhy-witness
      app.kubernetes.io/instance: "nodewhy"
      app.kubernetes.io/component: witness
  # No witness has to be ready, so a full or broken node holds up neither a rollout nor `helm --wait=legacy`.
  revisionHistoryLimit: 10
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 100%
  template:
    metadata:
      labels:
        app.kubernetes.io/component: witness
        app.kubernetes.io/instance: nodewhy
        app.kubernetes.io/name: nodewhy-witness
        app.kubernetes.io/version: v0.3.0
        istio.io/dataplane-mode: none
        sidecar.istio.io/inject: "false"
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: "true"
        linkerd.io/inject: disabled
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      dnsPolicy: Default
      priorityClassName: nodewhy-witness
      # With any grace period, a node that can't remove the old pod's network would hold up an upgrade.
      terminationGracePeriodSeconds: 0
      # Not NoExecute: with such a taint a network keeps pods off a node until it is ready for them.
      tolerations:
        - effect: NoSchedule
          operator: Exists
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: eks.amazonaws.com/compute-type
                operator: NotIn
                values:
                - fargate
              - key: type
                operator: NotIn
                values:
                - virtual-kubelet
      nodeSelector:
        kubernetes.io/os: linux
      # Nothing reads it. It makes kubelet mount a tmpfs for the witness, as it does for other pods' tokens.
      volumes:
        - name: control
          downwardAPI:
            items: [{path: name, fieldRef: {fieldPath: metadata.name}}]
      containers:
        - name: witness
          image: "localhost/nodewhy:v0.3.0"
          imagePullPolicy: IfNotPresent
          command: [/usr/local/bin/nodewhy-witness]
          volumeMounts:
            - {name: control, mountPath: /control, readOnly: true}
          resources:
            limits:
              cpu: 200m
              memory: 32Mi
            requests:
              cpu: 1m
              memory: 8Mi
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            runAsGroup: 65534
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
---
# RBAC can't say "only your own Node", and nodes/status also lets its holder change labels.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: nodewhy
  labels:
    app.kubernetes.io/component: agent
    app.kubernetes.io/instance: nodewhy
    app.kubernetes.io/name: nodewhy
    app.kubernetes.io/version: v0.3.0
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [nodes, nodes/status]
  matchConditions:
    - name: is-the-agent
      expression: request.userInfo.username == 'system:serviceaccount:kube-system:nodewhy'
  variables:
    - name: ours
      expression: "['CNIFault', 'PodNetworkFault', 'RuntimeFault', 'KubeletFault', 'PodsFailing']"
  validations:
    - message: nodewhy may only update the Node that it runs on
      reason: Forbidden
      expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'][0].orValue('') == object.metadata.name
    - message: nodewhy may remove FaultConfirmed, but only `nodewhy confirm` may set it
      reason: Forbidden
      expression: >-
        object.status.?conditions.orValue([]).all(c, c.type != 'FaultConfirmed' || c in oldObject.status.?conditions.orValue([]))
    - message: nodewhy may only change its own conditions
      reason: Forbidden
      expression: >-
        object.status.?conditions.orValue([]).filter(c, !(c.type in variables.ours) && c.type != 'FaultConfirmed') ==
        oldObject.status.?conditions.orValue([]).filter(c, !(c.type in variables.ours) && c.type != 'FaultConfirmed')
    - message: nodewhy may not change a Node's labels, annotations, finalizers or owners
      reason: Forbidden
      expression: >-
        dyn(object.metadata).?labels == dyn(oldObject.metadata).?labels
        && dyn(object.metadata).?annotations == dyn(oldObject.metadata).?annotations
        && dyn(object.metadata).?finalizers == dyn(oldObject.metadata).?finalizers
        && dyn(object.metadata).?ownerReferences == dyn(oldObject.metadata).?ownerReferences
    - message: nodewhy may not change the rest of a Node's status
      reason: Forbidden
      expression: >-
        dyn(object.status).?addresses == dyn(oldObject.status).?addresses
        && dyn(object.status).?allocatable == dyn(oldObject.status).?allocatable
        && dyn(object.status).?capacity == dyn(oldObject.status).?capacity
        && dyn(object.status).?config == dyn(oldObject.status).?config
        && dyn(object.status).?daemonEndpoints == dyn(oldObject.status).?daemonEndpoints
        && dyn(object.status).?declaredFeatures == dyn(oldObject.status).?declaredFeatures
        && dyn(object.status).?features == dyn(oldObject.status).?features
        && dyn(object.status).?images == dyn(oldObject.status).?images
        && dyn(object.status).?nodeInfo == dyn(oldObject.status).?nodeInfo
        && dyn(object.status).?phase == dyn(oldObject.status).?phase
        && dyn(object.status).?runtimeHandlers == dyn(oldObject.status).?runtimeHandlers
        && dyn(object.status).?volumesAttached == dyn(oldObject.status).?volumesAttached
        && dyn(object.status).?volumesInUse == dyn(oldObject.status).?volumesInUse
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: nodewhy
  labels:
    app.kubernetes.io/component: agent
    app.kubernetes.io/instance: nodewhy
    app.kubernetes.io/name: nodewhy
    app.kubernetes.io/version: v0.3.0
spec:
  policyName: nodewhy
  validationActions: [Deny]
