image:
  # -- Where the image is. The default is the name that `make image` gives it.
  repository: localhost/nodewhy
  # -- The image's tag. Empty means the chart's `appVersion`.
  tag: ""
  # -- A `sha256:` digest, used in place of the tag.
  digest: ""
  # -- With `Always`, the agent can't restart on a node that has lost its registry.
  pullPolicy: IfNotPresent
# -- Secrets for pulling the image, as `[{name: ...}]`.
imagePullSecrets: []

# -- Write Node conditions and Events. `false` serves metrics only, and the agent's token can then only read.
conditions: true
# -- The API server's URL. Empty means the `kubernetes` Service, and kubelet's own server address when that fails.
apiServer: ""
# -- The content of the agent's [config file](configuration.md), with its `overrides` for pools and its `scripts`.
config: {}
# -- Programs for `config.scripts`, as `{NAME: CONTENT}`. Each lies beside the config file, so its `path` is its name.
scriptFiles: {}
# -- More arguments for `nodewhy-agent run`.
extraArgs: []
# -- More environment variables for the agent.
extraEnv: []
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
  # -- Labels by which your Prometheus selects it.
  labels: {}
  # -- How often to scrape.
  interval: 30s
  # -- More fields for the endpoint, such as `scheme`, `tlsConfig` and `basicAuth`. Its `relabelings` run before the chart's own.
  endpoint: {}

prometheusRule:
  # -- Create a PrometheusRule with the alerts.
  enabled: false
  # -- Labels by which your Prometheus selects it.
  labels: {}
  # -- The URL at which you serve the project's `docs` directory. Empty links to the project's repository.
  docsURL: ""

dashboard:
  # -- Create a ConfigMap with the Grafana dashboard.
  enabled: false
  # -- Its namespace. Empty means the release's.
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
# -- More labels for the agent's pods.
podLabels: {}
# -- More annotations for the agent's pods.
podAnnotations: {}
# -- How many agents a rollout replaces at once. Dead nodes count against it.
maxUnavailable: 10%
