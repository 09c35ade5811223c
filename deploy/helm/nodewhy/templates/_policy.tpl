{{/* The policy's API, and the node's name in a pod's token, both arrived in 1.30. */}}
{{- define "nodewhy.hasPolicy" -}}
{{- if and .Values.admissionPolicy.enabled (semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version) }}true{{ end -}}
{{- end -}}

{{/* Confines the service account with the name .account in .namespace to some conditions, given as a CEL list. */}}
{{- define "nodewhy.policy" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- .metadata | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [nodes, nodes/status]
  matchConditions:
    - name: is-the-{{ .who }}
      expression: request.userInfo.username == 'system:serviceaccount:{{ .namespace }}:{{ .account }}'
  variables:
    - name: ours
      expression: {{ .conditions | quote }}
  validations:
    {{- if eq .who "agent" }}
    - message: nodewhy may only update the Node that it runs on
      reason: Forbidden
      expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'][0].orValue('') == object.metadata.name
    - message: nodewhy may remove FaultConfirmed, but only `nodewhy confirm` may set it
      reason: Forbidden
      expression: >-
        object.status.?conditions.orValue([]).all(c, c.type != 'FaultConfirmed' || c in oldObject.status.?conditions.orValue([]))
    {{- end }}
    - message: nodewhy may only change its own conditions
      reason: Forbidden
      expression: >-
        object.status.?conditions.orValue([]).filter(c, !(c.type in variables.ours) && c.type != 'FaultConfirmed') ==
        oldObject.status.?conditions.orValue([]).filter(c, !(c.type in variables.ours) && c.type != 'FaultConfirmed')
    - message: nodewhy may not change a Node's labels, annotations, finalizers or owners
      reason: Forbidden
      expression: >-
        {{- range $i, $field := list "labels" "annotations" "finalizers" "ownerReferences" }}
        {{ if $i }}&& {{ end }}dyn(object.metadata).?{{ $field }} == dyn(oldObject.metadata).?{{ $field }}
        {{- end }}
    - message: nodewhy may not change the rest of a Node's status
      reason: Forbidden
      expression: >-
        {{- range $i, $field := list "addresses" "allocatable" "capacity" "config" "daemonEndpoints" "declaredFeatures" "features" "images" "nodeInfo" "phase" "runtimeHandlers" "volumesAttached" "volumesInUse" }}
        {{ if $i }}&& {{ end }}dyn(object.status).?{{ $field }} == dyn(oldObject.status).?{{ $field }}
        {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- .metadata | nindent 2 }}
spec:
  policyName: {{ .name }}
  validationActions: [Deny]
{{- end -}}
