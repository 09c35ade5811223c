package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

// tryKubectl runs kubectl with the laptop's identity.
func (l laptop) tryKubectl(args ...string) lab.Result {
	return l.TryKubectl(slices.Concat(l.identity, args)...)
}

// refuses waits, because a new admission policy takes a moment to apply.
func (l laptop) refuses(why string, args ...string) {
	l.T.Helper()
	l.Eventually(lab.Patience, fmt.Sprint("the refusal of ", args), func() error {
		if result := l.tryKubectl(args...); result.Code == 0 || !strings.Contains(result.Stderr, why) {
			return fmt.Errorf("exit status %d: %.500s%s", result.Code, result.Stdout, result.Stderr)
		}
		return nil
	})
}

// reachContainer is an ephemeral container as `reach` adds it, with one piece of its JSON replaced.
func reachContainer(old, replacement string) []string {
	const container = `{"name": "nodewhy-reach-a", "image": "localhost/nodewhy:dev", "args": ["reach-inside", "{}"], "securityContext": {
		"runAsNonRoot": true, "runAsUser": 65534, "allowPrivilegeEscalation": false,
		"capabilities": {"drop": ["ALL"]}, "seccompProfile": {"type": "RuntimeDefault"}}}`
	patch := `{"spec": {"ephemeralContainers": [` + strings.Replace(container, old, replacement, 1) + `]}}`
	return []string{"patch", "pod", "web", "-n", "shop", "--subresource=ephemeralcontainers", "--dry-run=server", "-p", patch}
}

func TestTicketRolesAreNotRootOnNodes(t *testing.T) {
	lab.Long(t)
	admin := openTicket(t)
	l, c := admin.as(onCall), admin.Cluster
	// Pod Security would refuse some of the containers below before the policy could.
	c.Kubectl("label", "namespace", "shop", "pod-security.kubernetes.io/enforce-")
	c.RunPod(lab.Pod{Name: "other", Namespace: "kube-system"})
	c.RunPod(lab.Pod{Name: "web", Namespace: "shop"})
	agent := strings.TrimPrefix(c.AgentPod(lab.Node1), "kube-system/")
	exec := func(pod string, command ...string) []string {
		return append([]string{"exec", "-n", "kube-system", pod, "--"}, command...)
	}
	const binary, policy, rbac = "/usr/local/bin/nodewhy", "nodewhy's roles allow", " cannot "

	l.refuses(policy, exec(agent, binary, "version")...)
	l.refuses(policy, exec(agent, "/host/bin/true", "logs-inside", "60")...)
	l.refuses(policy, exec(agent, binary, "logs-inside", "--config=/host/etc/hostname")...)
	l.refuses(policy, exec(agent, binary, "logs-inside", "60", "--path.rootfs=/")...)
	l.refuses(policy, exec("other", binary, "logs-inside", "60")...)
	l.refuses(policy, "port-forward", "-n", "kube-system", "other", "0:80")
	l.refuses(rbac, "exec", "-n", "shop", "web", "--", "true")
	l.refuses(rbac, "attach", "-n", "kube-system", agent)
	l.refuses(rbac, "get", "--raw=/api/v1/nodes/node1/proxy/pods")
	l.refuses(rbac, "get", "secrets", "-A")
	l.refuses(rbac, "run", "x", "-n", "kube-system", "--image="+tenantImage, "--dry-run=server")
	l.refuses("PodSecurity", "run", "x", "-n", "nodewhy-canary", "--image="+tenantImage, "--privileged", "--dry-run=server")
	l.awaitAnswer(0, "logs node1 --since 1s", "end of the logs")
	l.awaitAnswer(0, "node node1")

	// kubectl reads before it patches, which `reach` does not.
	c.Kubectl("create", "role", "read", "-n", "shop", "--verb=get", "--resource=pods/ephemeralcontainers")
	c.Kubectl("create", "rolebinding", "read", "-n", "shop", "--role=read", "--user=someone")
	for _, holder := range []laptop{l, admin.as(developer)} {
		c.Eventually(lab.Patience, "reach's container to be allowed", func() error { return holder.tryKubectl(reachContainer("", "")...).Err() })
		for old, replacement := range map[string]string{
			`"allowPrivilegeEscalation": false`: `"privileged": true`,
			`"runAsNonRoot": true`:              `"runAsNonRoot": false`,
			`"drop"`:                            `"add": ["NET_RAW"], "drop"`,
			`localhost/nodewhy:dev`:             `localhost/nodewhy/other:dev`,
			`"reach-inside"`:                    `"version"`,
			`"args"`:                            `"command": ["sh"], "args"`,
			`"image"`:                           `"envFrom": [{"secretRef": {"name": "db"}}], "image"`,
		} {
			holder.refuses(policy, reachContainer(old, replacement)...)
		}
	}

	// The policy leaves alone an administrator who is also on call, and whoever has exec from another role.
	c.Kubectl("create", "rolebinding", "admins", "-n", "kube-system", "--clusterrole=cluster-admin", "--group=admins")
	c.Kubectl("create", "role", "debug", "-n", "kube-system", "--verb=get,create", "--resource=pods/exec")
	c.Kubectl("create", "role", "view", "-n", "kube-system", "--verb=get", "--resource=pods")
	for _, role := range []string{"debug", "view"} {
		c.Kubectl("create", "rolebinding", role, "-n", "kube-system", "--role="+role, "--group=debuggers")
	}
	both := admin.as(onCall)
	both.identity = append(both.identity, "--as-group=admins")
	for _, other := range []laptop{admin, both, admin.as("debuggers")} {
		c.Eventually(lab.Patience, fmt.Sprint("exec as ", other.identity), func() error { return other.tryKubectl(exec("other", "true")...).Err() })
	}
}
