apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "nodewhy.metadataWith" (dict "root" . "annotations" .Values.daemonsetAnnotations) | nindent 2 }}
  namespace: {{ include "nodewhy.namespace" . }}
spec:
  selector:
    matchLabels:
      {{- include "nodewhy.selector" . | nindent 6 }}
  # An agent that refuses its config never becomes ready, so the rollout stops at the first nodes.
  minReadySeconds: {{ .Values.minReadySeconds | int }}
  {{- include "nodewhy.updates" (list . .Values.updateStrategy .Values.maxUnavailable) | nindent 2 }}
  template:
    metadata:
      {{- $annotations := deepCopy (.Values.podAnnotations | default dict) }}
      {{- with .Values.config }}
      {{- $_ := set $annotations "checksum/config" (toYaml . | sha256sum) }}
      {{- end }}
      {{- with .Values.scriptFiles }}
      {{- $_ := set $annotations "checksum/scripts" (toYaml . | sha256sum) }}
      {{- end }}
      {{- include "nodewhy.podMetadata" (dict "root" . "selector" (include "nodewhy.selector" .)
        "labels" .Values.podLabels "annotations" $annotations) | nindent 6 }}
    spec:
      serviceAccountName: {{ include "nodewhy.serviceAccountName" . }}
      automountServiceAccountToken: true
      # The agent must start where the pod network and cluster DNS do not work.
      hostNetwork: true
      hostPID: true
      dnsPolicy: Default
      enableServiceLinks: false
      terminationGracePeriodSeconds: 10
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ . }}
      {{- end }}
      affinity:
        {{- include "nodewhy.affinity" .Values.affinity | nindent 8 }}
      {{- include "nodewhy.imagePullSecrets" . | nindent 6 }}
      {{- include "nodewhy.fields" (dict "nodeSelector" .Values.nodeSelector "tolerations" .Values.tolerations
        "securityContext" .Values.podSecurityContext "dnsConfig" .Values.dnsConfig "hostAliases" .Values.hostAliases
        "initContainers" .Values.extraInitContainers) | nindent 6 }}
      containers:
        - name: nodewhy
          image: {{ include "nodewhy.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command:
            - /usr/local/bin/nodewhy-agent
          args:
            - run
            - --path.rootfs=/host
            - --node-name=$(NODE_NAME)
            - --web.listen-address=:{{ .Values.web.port }}
            {{- if .Values.web.configSecret }}
            - --web.config.file=/etc/nodewhy/web/web-config.yml
            {{- end }}
            {{- if .Values.config }}
            - --config=/etc/nodewhy/config/config.yaml
            {{- end }}
            {{- with .Values.apiServer }}
            - {{ printf "--api-server=%s" . | quote }}
            {{- else }}
            # To use one fixed address for the API server, add --api-server=https://HOST:6443.
            {{- end }}
            {{- if not .Values.conditions }}
            - --conditions=false
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            # Where `kubectl exec ... -- nodewhy status` finds the agent.
            - name: NODEWHY_ADDRESS
              value: "127.0.0.1:{{ .Values.web.port }}"
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- include "nodewhy.fields" (dict "envFrom" .Values.extraEnvFrom) | nindent 10 }}
          ports:
            - name: metrics
              containerPort: {{ .Values.web.port }}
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
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            {{- $security := dict "privileged" true "runAsUser" 0 "readOnlyRootFilesystem" true }}
            {{- mergeOverwrite $security (.Values.securityContext | default dict) | toYaml | nindent 12 }}
          volumeMounts:
            - name: host
              mountPath: /host
              readOnly: true
              mountPropagation: {{ .Values.mountPropagation }}
            {{- if .Values.config }}
            - name: config
              mountPath: /etc/nodewhy/config
              readOnly: true
            {{- end }}
            {{- if .Values.web.configSecret }}
            - name: web
              mountPath: /etc/nodewhy/web
              readOnly: true
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: host
          hostPath:
            path: /
            type: Directory
        {{- if .Values.config }}
        - name: config
          configMap:
            name: {{ include "nodewhy.name" . }}
            {{- if .Values.scriptFiles }}
            defaultMode: 0755
            {{- end }}
        {{- end }}
        {{- with .Values.web.configSecret }}
        - name: web
          secret:
            secretName: {{ quote . }}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
