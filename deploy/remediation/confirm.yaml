# Generated from deploy/helm/nodewhy by `make generate`. Do not edit.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nodewhy-confirm
  labels:
    app.kubernetes.io/instance: nodewhy
    app.kubernetes.io/name: nodewhy-confirm
    app.kubernetes.io/version: v0.3.0
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nodewhy-confirm
  labels:
    app.kubernetes.io/instance: nodewhy
    app.kubernetes.io/name: nodewhy-confirm
    app.kubernetes.io/version: v0.3.0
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
  name: nodewhy-confirm
  labels:
    app.kubernetes.io/instance: nodewhy
    app.kubernetes.io/name: nodewhy-confirm
    app.kubernetes.io/version: v0.3.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: nodewhy-confirm
subjects:
  - kind: ServiceAccount
    name: nodewhy-confirm
    namespace: kube-system
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: nodewhy-confirm
  labels:
    app.kubernetes.io/instance: nodewhy
    app.kubernetes.io/name: nodewhy-confirm
    app.kubernetes.io/version: v0.3.0
  namespace: kube-system
spec:
  # One may be on the broken node.
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: nodewhy-confirm
      app.kubernetes.io/instance: "nodewhy"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: nodewhy
        app.kubernetes.io/name: nodewhy-confirm
        app.kubernetes.io/version: v0.3.0
    spec:
      serviceAccountName: nodewhy-confirm
      enableServiceLinks: false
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
                    app.kubernetes.io/name: nodewhy-confirm
                    app.kubernetes.io/instance: "nodewhy"
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, operator: Exists}
        # It must be able to run in order to lift this taint.
        - {key: readiness.k8s.io/nodewhy, operator: Exists}
      containers:
        - name: confirm
          image: "localhost/nodewhy:v0.3.0"
          imagePullPolicy: IfNotPresent
          args:
            - confirm
            - --after=15m
            - --max-nodes=2
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 256Mi}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            capabilities:
              drop: [ALL]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: nodewhy-confirm
  labels:
    app.kubernetes.io/instance: nodewhy
    app.kubernetes.io/name: nodewhy-confirm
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
    - name: is-the-confirmer
      expression: request.userInfo.username == 'system:serviceaccount:kube-system:nodewhy-confirm'
  variables:
    - name: ours
      expression: "['FaultConfirmed']"
  validations:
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
  name: nodewhy-confirm
  labels:
    app.kubernetes.io/instance: nodewhy
    app.kubernetes.io/name: nodewhy-confirm
    app.kubernetes.io/version: v0.3.0
spec:
  policyName: nodewhy-confirm
  validationActions: [Deny]
