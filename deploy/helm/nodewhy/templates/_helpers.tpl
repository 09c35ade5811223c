{{/* A registry replaces the one that the repository begins with, if it has one. */}}
{{- define "nodewhy.image" -}}
{{- $image := .Values.image -}}
{{- $repository := $image.repository -}}
{{- with (.Values.global).imageRegistry | default $image.registry -}}
{{- $repository = printf "%s/%s" (trimSuffix "/" .) (regexReplaceAll "^(localhost|[^/]*[.:][^/]*)/" $repository "") -}}
{{- end -}}
{{ $repository }}{{ if $image.digest }}@{{ $image.digest }}{{ else }}:{{ $image.tag | default .Chart.AppVersion }}{{ end }}
{{- end -}}

{{/* A field of a pod's spec. Parent charts give each secret either as a name or as {name: ...}. */}}
{{- define "nodewhy.imagePullSecrets" -}}
{{- $secrets := list -}}
{{- range concat (.Values.imagePullSecrets | default list) ((.Values.global).imagePullSecrets | default list) -}}
{{- $secrets = append $secrets (ternary (dict "name" .) . (kindIs "string" .)) -}}
{{- end -}}
{{- include "nodewhy.fields" (dict "imagePullSecrets" (uniq $secrets)) -}}
{{- end -}}

{{/* Writes the entries of a dict that are not empty. */}}
{{- define "nodewhy.fields" -}}
{{- $fields := dict -}}
{{- range $key, $value := . }}{{ if $value }}{{ $_ := set $fields $key $value }}{{ end }}{{ end -}}
{{- with $fields }}{{ toYaml . }}{{ end -}}
{{- end -}}

{{/* The fields of a DaemonSet's spec that say how it is updated. Takes (list $ updateStrategy maxUnavailable). */}}
{{- define "nodewhy.updates" -}}
{{- $strategy := index . 1 | default dict -}}
{{- $history := (first .).Values.revisionHistoryLimit -}}
{{- if not (kindIs "invalid" $history) -}}
revisionHistoryLimit: {{ int $history }}
{{ end -}}
updateStrategy:
  {{- if eq (toString $strategy.type) "OnDelete" }}
  type: OnDelete
  {{- else }}
  type: RollingUpdate
  rollingUpdate:
    maxUnavailable: {{ ($strategy.rollingUpdate).maxUnavailable | default (last .) }}
  {{- end }}
{{- end -}}

{{/*
Takes an affinity, and gives it with each of its required terms kept off Fargate's and virtual
nodes. Only a taint guards those, and the agent tolerates every taint.
*/}}
{{- define "nodewhy.affinity" -}}
{{- $realNodes := list
  (dict "key" "eks.amazonaws.com/compute-type" "operator" "NotIn" "values" (list "fargate"))
  (dict "key" "type" "operator" "NotIn" "values" (list "virtual-kubelet")) -}}
{{- $affinity := deepCopy (. | default dict) -}}
{{- $required := "requiredDuringSchedulingIgnoredDuringExecution" -}}
{{- $nodeAffinity := $affinity.nodeAffinity | default dict -}}
{{- $terms := (get $nodeAffinity $required | default dict).nodeSelectorTerms | default (list dict) -}}
{{- range $terms -}}
{{- $_ := set . "matchExpressions" (concat (.matchExpressions | default list) $realNodes) -}}
{{- end -}}
{{- set $affinity "nodeAffinity" (set $nodeAffinity $required (dict "nodeSelectorTerms" $terms)) | toYaml -}}
{{- end -}}

{{/* On OpenShift, an account needs this for the host's network, as well as for privileges. */}}
{{- define "nodewhy.openshiftRule" -}}
{{- if .Capabilities.APIVersions.Has "security.openshift.io/v1" }}
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    resourceNames: [privileged]
    verbs: [use]
{{- end }}
{{- end -}}

{{- define "nodewhy.createsRBAC" -}}
{{ include "nodewhy.isOn" (.Values.rbac).create }}
{{- end -}}
