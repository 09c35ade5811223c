# Generated from deploy/helm/nodewhy by `make generate`. Do not edit.
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: nodewhy
  labels:
    app.kubernetes.io/component: agent
    app.kubernetes.io/instance: nodewhy
    app.kubernetes.io/name: nodewhy
    app.kubernetes.io/version: v0.3.0
  namespace: kube-system
spec:
  namespaceSelector:
    matchNames: ["kube-system"]
  selector:
    matchLabels:
      app.kubernetes.io/name: nodewhy
      app.kubernetes.io/instance: "nodewhy"
      app.kubernetes.io/component: agent
  podMetricsEndpoints:
    - port: metrics
      interval: 30s
      # The alerts and the dashboard need job="nodewhy" and the node's name.
      relabelings:
        - {action: replace, targetLabel: job, replacement: nodewhy}
        - {action: replace, targetLabel: node, sourceLabels: [__meta_kubernetes_pod_node_name]}
        # A replaced pod then continues its node's series.
        - {action: labeldrop, regex: pod}
