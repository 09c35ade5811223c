{{- /*
RBAC can't hold a right to one command, one DaemonSet's pods or one kind of container. Unconfined, exec in the agent's
namespace and ephemeral containers are both root on a node.

The roles grant the made-up verb nodewhy-confined beside each such right, and this policy applies to whoever has that verb.
It leaves out those who may create pods in the namespace, such as administrators: they can already do all that it forbids.
*/}}
{{- $roles := .Values.roles | default dict }}
{{- if and (ne (toString $roles.create) "false") (include "nodewhy.hasPolicy" .) }}
{{- $name := include "nodewhy.name" . }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "nodewhy.roleMetadata" (list . "roles") | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CONNECT]
        resources: [pods/exec, pods/portforward]
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [pods/ephemeralcontainers]
  matchConditions:
    - name: is-this-releases
      expression: request.operation == 'UPDATE' || request.namespace == '{{ include "nodewhy.namespace" . }}'
    - name: holds-a-nodewhy-role
      expression: authorizer.requestResource.check('nodewhy-confined').allowed()
    - name: is-not-exempt
      expression: "!authorizer.requestResource.check('nodewhy-unconfined').allowed()"
    - name: may-not-create-pods
      expression: "!authorizer.group('').resource('pods').namespace(request.namespace).check('create').allowed()"
  variables:
    - name: repository
      expression: {{ regexReplaceAll "[:@][^/]*$" (include "nodewhy.image" .) "" | quote | quote }}
    - name: added
      expression: >-
        dyn(object).spec.?ephemeralContainers.orValue([]).filter(c,
        !dyn(oldObject).spec.?ephemeralContainers.orValue([]).exists(old, old.name == c.name))
  validations:
    # Another release in this namespace has its own policy, and both apply.
    - message: nodewhy's roles allow this only in nodewhy's own pods
      reason: Forbidden
      expression: >-
        request.operation != 'CONNECT' || request.name.matches('(^|-)nodewhy-') ||
        request.name.matches('^{{ printf "%s-" $name | trunc 58 | replace "." "[.]" }}[a-z0-9]{5}$')
    - message: nodewhy's roles allow no command but that of `kubectl nodewhy logs`
      reason: Forbidden
      expression: >-
        request.subResource != 'exec' ||
        dyn(object).?container.orValue('') == 'nodewhy' && !dyn(object).?stdin.orValue(false) && !dyn(object).?tty.orValue(false) &&
        size(dyn(object).?command.orValue([])) == 3 && dyn(object).command[0] == '/usr/local/bin/nodewhy' &&
        dyn(object).command[1] == 'logs-inside' && dyn(object).command[2].matches('^[0-9]{1,10}$')
    - message: nodewhy's roles allow no ephemeral container but that of `kubectl nodewhy reach`, with the agent's image
      reason: Forbidden
      expression: >-
        request.operation != 'UPDATE' || variables.added.all(c,
        c.all(field, field in ['name', 'image', 'imagePullPolicy', 'args', 'resources', 'securityContext',
        'terminationMessagePath', 'terminationMessagePolicy']) &&
        c.image.startsWith(variables.repository) && c.image.substring(size(variables.repository)).matches('^[:@][^/]+$') &&
        size(c.?args.orValue([])) == 2 && c.args[0] == 'reach-inside' && c.args[1].startsWith('{') &&
        c.terminationMessagePath == '/dev/termination-log' && has(c.securityContext) &&
        c.securityContext.all(field, field in ['runAsNonRoot', 'runAsUser', 'allowPrivilegeEscalation', 'readOnlyRootFilesystem',
        'capabilities', 'seccompProfile']) &&
        c.securityContext.?runAsNonRoot.orValue(false) && !c.securityContext.?allowPrivilegeEscalation.orValue(true) &&
        c.securityContext.?capabilities.?drop.orValue([]) == ['ALL'] && !has(c.securityContext.capabilities.add) &&
        c.securityContext.?seccompProfile.?type.orValue('') == 'RuntimeDefault')
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "nodewhy.roleMetadata" (list . "roles") | nindent 2 }}
spec:
  policyName: {{ $name }}-roles
  validationActions: [Deny]
{{- end }}
