# -- Replaces `nodewhy` in the objects' names. The label `app.kubernetes.io/name` stays, because the command line finds agents by it.
nameOverride: ""
# -- Replaces the objects' whole name.
fullnameOverride: ""
# -- The namespace to install in. Empty means the release's.
namespaceOverride: ""
# -- Labels for every object and pod.
commonLabels: {}
# -- Annotations for every object and pod.
commonAnnotations: {}

global:
  # -- A parent chart's registry. It is used in place of `image.registry`.
  imageRegistry: ""
  # -- A parent chart's pull secrets, as names or as `[{name: ...}]`. They are added to `imagePullSecrets`.
  imagePullSecrets: []

image:
  # -- A registry, such as your mirror. It replaces the one that `image.repository` begins with.
  registry: ""
  # -- Where the image is. The default is the name that `make image` and `make dist` give it.
  repository: localhost/nodewhy
  # -- The image's tag. Empty means the chart's `appVersion`.
  tag: ""
  # -- A `sha256:` digest, used in place of the tag.
  digest: ""
  # -- With `Always`, the agent can't restart on a node that has lost its registry.
  pullPolicy: IfNotPresent
# -- Secrets for pulling the image, as `[{name: ...}]`.
imagePullSecrets: []

serviceAccount:
  # -- Create the agent's ServiceAccount.
  create: true
  # -- Its name. Empty means the DaemonSet's. It is required with `create: false`.
  name: ""
  # -- More labels for it.
  labels: {}
  # -- Its annotations.
  annotations: {}
rbac:
  # -- Create roles and bindings. `false` also leaves out `roles`, and the cleanup hook, which needs a role of its own.
  create: true

# -- Write Node conditions and Events. `false` serves metrics only, and the agent's token can then only read.
conditions: true
# -- The API server's URL. Empty means the `kubernetes` Service, and kubelet's own server address when that fails.
apiServer: ""
# -- The content of the agent's [config file](configuration.md), with its `overrides` for pools and its `scripts`. Helm refuses unknown keys and reasons, and wrong types.
config: {}
# -- Programs for `config.scripts`, as `{NAME: CONTENT}`. Each lies beside the config file, so its `path` is its name.
scriptFiles: {}
# -- More arguments for `nodewhy-agent run`.
extraArgs: []
# -- More environment variables for the agent.
extraEnv: []
# -- ConfigMaps and Secrets from which the agent takes environment variables, as in a container's `envFrom`.
extraEnvFrom: []
# -- More volumes for the agent's pod.
extraVolumes: []
# -- More mounts for the agent's container.
extraVolumeMounts: []
# -- Init containers for the agent's pod. The agent can't start on a node where one of them fails.
extraInitContainers: []
# -- More objects to install, as YAML or as text. Each is rendered as a template.
extraManifests: []
# -- How the host's `/` is mounted. `None` is only for a host whose `/` can't be made shared.
mountPropagation: HostToContainer

web:
  # -- The port that the agent takes on every node.
  port: 20260
  # -- A Secret whose `web-config.yml` turns on TLS or authentication. It is mounted at `/etc/nodewhy/web`.
  configSecret: ""

witness:
  # -- Run a small unprivileged pod on each node, from which the agent [tests pods' traffic](internals/probes.md#the-witness).
  enabled: true
  # -- Replaces some of its requests (1m, 8Mi) and limits (200m, 32Mi).
  resources: {}
  # -- An existing PriorityClass. Empty creates one with the lowest priority, so that any pod may take the witness's place.
  priorityClassName: ""
  # -- Its tolerations. Empty means every `NoSchedule` taint.
  tolerations: []
  # -- Added to `nodeSelector`, to run it on fewer nodes than the agent.
  nodeSelector: {}
  # -- Its affinity. Empty means the agent's.
  affinity: {}
  # -- More labels for its pods.
  podLabels: {}
  # -- More annotations for its pods.
  podAnnotations: {}
  # -- Its DaemonSet's `updateStrategy`. Empty replaces all witnesses at once.
  updateStrategy: {}
  networkPolicy:
    # -- Create a NetworkPolicy that admits the probes. Without it, a default-deny policy looks like a broken network.
    enabled: true

roles:
  # -- Create the roles for people who use `kubectl nodewhy`. They give nobody a right until they are bound.
  create: true
  # -- Who is on call, as a RoleBinding's subjects: `[{kind: Group, name: sre}]`. This also creates a namespace for `canary`.
  onCall: []
  # -- Who develops in which namespace: `[{namespace: shop, subjects: [{kind: Group, name: shop-team}]}]`.
  developers: []

admissionPolicy:
  # -- Confine each agent to its own Node and its own conditions. Has no effect before Kubernetes 1.30.
  enabled: true

cleanup:
  # -- Remove our conditions from every Node after `helm uninstall`. Turn it off under Argo CD.
  enabled: true
  # -- More tolerations for the cleanup Job, for clusters in which every node is tainted.
  tolerations: []

remediation:
  # -- Run `nodewhy confirm`, which keeps the condition on which the [remediation examples](remediation.md) act.
  enabled: false
  # -- How long a live agent must have reported a fault before it is confirmed.
  after: 15m
  # -- Confirm nothing while more Nodes than this have a fault.
  maxNodes: 2

podMonitor:
  # -- Create a PodMonitor for the Prometheus operator.
  enabled: false
  # -- Its namespace. Empty means the agent's.
  namespace: ""
  # -- Labels by which your Prometheus selects it.
  labels: {}
  # -- How often to scrape.
  interval: 30s
  # -- More fields for the endpoint, such as `scheme`, `tlsConfig` and `basicAuth`. Its `relabelings` run before the chart's own.
  endpoint: {}

prometheusRule:
  # -- Create a PrometheusRule with the alerts.
  enabled: false
  # -- Its namespace. Empty means the agent's.
  namespace: ""
  # -- Labels by which your Prometheus selects it.
  labels: {}
  # -- The URL at which you serve the project's `docs` directory. Empty links to the project's repository.
  docsURL: ""
  # -- Labels for every alert. `cluster`, `node`, `reason` and `area` are refused, because the rules match on them.
  alertLabels: {}
  # -- Annotations for every alert.
  alertAnnotations: {}
  # -- Changes to single [alerts](alerts.md), as `{NAME: {enabled: false, labels: {...}, annotations: {...}}}`.
  alerts: {}

dashboard:
  # -- Create a ConfigMap with the Grafana dashboard.
  enabled: false
  # -- Its namespace. Empty means the agent's.
  namespace: ""
  # -- Labels by which Grafana's sidecar finds it.
  labels:
    grafana_dashboard: "1"
  # -- Its annotations, such as the sidecar's folder.
  annotations: {}

# -- The agent's requests and limits. The host's `journalctl`, firewall readers and CNI plugins run inside them.
resources:
  requests:
    cpu: 10m
    memory: 64Mi
  limits:
    cpu: 500m
    memory: 256Mi
# -- Keeps the agent on a node that is under pressure.
priorityClassName: system-node-critical
# -- Every taint by default, because sick nodes are tainted.
tolerations:
  - operator: Exists
# -- Which nodes run the agent.
nodeSelector:
  kubernetes.io/os: linux
# -- The agent's affinity. Fargate's and virtual nodes are always left out, since they can't run it.
affinity: {}
# -- More labels for the agent's and the witness's pods.
podLabels: {}
# -- More annotations for the agent's pods.
podAnnotations: {}
# -- Annotations for the agent's DaemonSet.
daemonsetAnnotations: {}
# -- The `securityContext` of the agent's pod.
podSecurityContext: {}
# -- More fields for the `securityContext` of the agent's container. It must stay privileged and run as root.
securityContext: {}
# -- The `dnsConfig` of the agent's pod.
dnsConfig: {}
# -- The `hostAliases` of the agent's pod.
hostAliases: []

# -- How many agents a rollout replaces at once. Dead nodes count against it.
maxUnavailable: 10%
# -- The agent's `updateStrategy`. Empty means a rolling update with `maxUnavailable`. `maxSurge` can't work, as the agent has a host port.
updateStrategy: {}
# -- How long a new agent must run before a rollout goes on.
minReadySeconds: 5
# -- How many old revisions each DaemonSet keeps.
revisionHistoryLimit: 10
