apiVersion: v2
name: nodewhy
description: Says why pods can't start or talk on a node, in metrics, Node conditions and Events
type: application
version: 0.3.0
appVersion: v0.3.0
kubeVersion: ">=1.25.0-0"
home: https://github.com/nodewhy/nodewhy
sources: [https://github.com/nodewhy/nodewhy]
keywords: [node, cni, kubelet, containerd, monitoring]
