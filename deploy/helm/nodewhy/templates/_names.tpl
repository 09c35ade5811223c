{{- /*
After `helm upgrade --reuse-values`, every value that the older chart lacked is missing. So the templates
read a newer value as `(.Values.a).b`, and test a switch that is on by default with "nodewhy.isOn".
*/}}
{{- define "nodewhy.isOn" -}}
{{- if ne (toString .) "false" }}true{{ end -}}
{{- end -}}

{{/* Leaves room for a suffix such as "-cleanup". */}}
{{- define "nodewhy.name" -}}
{{- $chart := .Values.nameOverride | default "nodewhy" -}}
{{- $joined := printf "%s-%s" (.Release.Name | trunc 46 | trimSuffix "-") $chart -}}
{{ .Values.fullnameOverride | default (ternary .Release.Name $joined (contains $chart .Release.Name)) | trunc 54 | trimSuffix "-" }}
{{- end -}}

{{/* The agent takes the Service's name from its witness pod's, which holds at most 57 characters of it. */}}
{{- define "nodewhy.witnessName" -}}
{{ include "nodewhy.name" . | trunc 49 | trimSuffix "-" }}-witness
{{- end -}}

{{- define "nodewhy.namespace" -}}
{{ .Values.namespaceOverride | default .Release.Namespace }}
{{- end -}}

{{- define "nodewhy.serviceAccountName" -}}
{{- $account := .Values.serviceAccount | default dict -}}
{{- if not (or $account.name (include "nodewhy.isOn" $account.create)) -}}
{{- fail "serviceAccount.create=false needs serviceAccount.name. Otherwise every pod that uses the default account would get the agent's rights." -}}
{{- end -}}
{{ $account.name | default (include "nodewhy.name" .) }}
{{- end -}}

{{/*
The labels that say what an object is. Takes (list $ name component). They are in selectors, and the command
line and the agent find pods by them, so no value changes them.
*/}}
{{- define "nodewhy.identity" -}}
app.kubernetes.io/name: {{ index . 1 }}
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- with last . }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end -}}

{{- define "nodewhy.selector" -}}
{{ include "nodewhy.identity" (list . "nodewhy" "agent") }}
{{- end -}}

{{- define "nodewhy.witnessSelector" -}}
{{ include "nodewhy.identity" (list . "nodewhy-witness" "witness") }}
{{- end -}}

{{- define "nodewhy.cleanupSelector" -}}
{{ include "nodewhy.identity" (list . "nodewhy" "cleanup") }}
{{- end -}}

{{- define "nodewhy.labelValue" -}}
{{ . | replace "+" "_" | trunc 63 | trimAll "-_." }}
{{- end -}}

{{/* A pod's labels and annotations. Takes a dict of root and selector, and optionally labels and annotations. */}}
{{- define "nodewhy.podMetadata" -}}
{{- $values := .root.Values -}}
{{- $version := dict "app.kubernetes.io/version" (include "nodewhy.labelValue" ($values.image.tag | default .root.Chart.AppVersion)) -}}
labels:
  {{- merge (fromYaml .selector) (.labels | default dict) ($values.commonLabels | default dict) $version | toYaml | nindent 2 }}
{{- with merge dict (.annotations | default dict) ($values.commonAnnotations | default dict) }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end -}}

{{/* Any other object's metadata. Takes the same dict, with a name. */}}
{{- define "nodewhy.objectMetadata" -}}
{{- $chart := include "nodewhy.labelValue" (printf "nodewhy-%s" .root.Chart.Version) -}}
{{- $helm := dict "helm.sh/chart" $chart "app.kubernetes.io/managed-by" .root.Release.Service -}}
name: {{ .name }}
{{ include "nodewhy.podMetadata" (set (omit . "labels") "labels" (merge $helm (.labels | default dict))) }}
{{- end -}}

{{/* For an object of the agent's. Takes a dict of root, and whatever differs from the default. */}}
{{- define "nodewhy.metadataWith" -}}
{{- $defaults := dict "name" (include "nodewhy.name" .root) "selector" (include "nodewhy.selector" .root) -}}
{{ include "nodewhy.objectMetadata" (set (merge (omit . "root") $defaults) "root" .root) }}
{{- end -}}

{{- define "nodewhy.metadata" -}}
{{ include "nodewhy.metadataWith" (dict "root" .) }}
{{- end -}}

{{- define "nodewhy.witnessMetadata" -}}
{{ include "nodewhy.objectMetadata" (dict "root" . "name" (include "nodewhy.witnessName" .) "selector" (include "nodewhy.witnessSelector" .)) }}
{{- end -}}

{{/* Takes (list $ weight). */}}
{{- define "nodewhy.cleanupMetadata" -}}
{{- $root := first . -}}
{{- $hook := dict "helm.sh/hook" "post-delete" "helm.sh/hook-weight" (toString (last .))
  "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" -}}
{{ include "nodewhy.objectMetadata" (dict "root" $root "name" (printf "%s-cleanup" (include "nodewhy.name" $root))
  "selector" (include "nodewhy.cleanupSelector" $root) "annotations" $hook) }}
{{- end -}}
