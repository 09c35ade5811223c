package bench

import (
	"os"
	"path/filepath"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

var kubenurseDir = os.Getenv("KUBENURSE_DIR")

// kubenurseManifest has its chart's default checks and interval, but the lab has no ingress to check.
const kubenurseManifest = `
apiVersion: v1
kind: ServiceAccount
metadata: {name: kubenurse, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kubenurse}
rules: [{apiGroups: [""], resources: [pods, nodes], verbs: [get, list, watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kubenurse}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubenurse}
subjects: [{kind: ServiceAccount, name: kubenurse, namespace: kube-system}]
---
apiVersion: v1
kind: Service
metadata: {name: kubenurse, namespace: kube-system}
spec: {selector: {app: kubenurse}, ports: [{name: http, port: 8080}]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: kubenurse, namespace: kube-system}
spec:
  selector: {matchLabels: {app: kubenurse}}
  template:
    metadata: {labels: {app: kubenurse}}
    spec:
      serviceAccountName: kubenurse
      containers:
      - name: kubenurse
        image: localhost/busybox:lab
        command: [/kubenurse]
        env:
        - {name: KUBENURSE_CHECK_ME_INGRESS, value: "false"}
        - {name: KUBENURSE_SERVICE_URL, value: "http://kubenurse.kube-system.svc.cluster.local:8080"}
        - {name: KUBENURSE_NAMESPACE, value: kube-system}
        - {name: KUBERNETES_SERVICE_DNS, value: kubernetes.default.svc}
        - {name: KUBENURSE_NEIGHBOUR_FILTER, value: app=kubenurse}
        readinessProbe: {httpGet: {path: /ready, port: 8080}, periodSeconds: 3, timeoutSeconds: 3}
        volumeMounts: [{name: program, mountPath: /kubenurse, readOnly: true}]
      volumes: [{name: program, hostPath: {path: /opt/kubenurse, type: File}}]
`

// installKubenurse runs it on both nodes, and returns the URL of its metrics on Node1.
func installKubenurse(c *lab.Cluster) string {
	binary, err := os.ReadFile(filepath.Join(kubenurseDir, "kubenurse"))
	c.Must(err)
	for _, node := range []string{lab.Node1, lab.Node2} {
		c.WriteFile(node, "/opt/kubenurse", binary, 0o755)
	}
	c.Apply(kubenurseManifest)
	c.Kubectl("-n", "kube-system", "rollout", "status", "daemonset/kubenurse", "--timeout="+lab.Patience.String())
	address := c.Kubectl("-n", "kube-system", "get", "pods", "-l", "app=kubenurse", "--field-selector=spec.nodeName="+lab.Node1,
		"-o", "jsonpath={.items[0].status.podIP}")
	return "http://" + address + ":8080/metrics"
}
