package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

// plantedSecret begins every secret, so that one search finds any of them.
const plantedSecret = "Pl4nted"

func TestPlantedSecretsReachNoOutput(t *testing.T) {
	c := lab.Start(t)
	plant := strings.NewReplacer("SECRET", plantedSecret).Replace
	clientKey := strings.TrimSpace(c.Sh(lab.Node1, "sed -n 's/.*client-key-data: //p' "+labKubeconfig+" | cut -c60-100"))
	c.Sh(lab.Node1, plant(`sed -i 's/"type": "portmap"/&, "api_key": "SECRETCni"/' `+labConflist+`
cat >>/etc/containerd/config.toml <<END
[plugins."io.containerd.grpc.v1.cri".registry.configs."registry.example".auth]
  username = "user"
  password = "SECRETRegistry"
END
sed -i '/^\[Service\]/a Environment=HTTPS_PROXY=http://user:SECRETProxy@127.0.0.1:9' /etc/systemd/system/containerd.service
systemctl daemon-reload; systemctl restart containerd`))
	c.StartAgent()
	c.AwaitClear(lab.Node1)

	// Each fault makes nodewhy quote something that lies right beside a secret.
	reveals := func(quote string) {
		t.Helper()
		all := everyOutput(c)
		for name, output := range all {
			if at := max(strings.Index(output, plantedSecret), strings.Index(output, clientKey)); at >= 0 {
				t.Errorf("a secret is in %s: ...%s", name, output[max(0, at-200):min(len(output), at+40)])
			}
		}
		if !strings.Contains(all["check"], quote) || !strings.Contains(all["status"], quote) {
			t.Errorf("%q is not quoted, so this proves nothing:\n%s\n%s", quote, all["check"], all["status"])
		}
	}

	logsRefuseAdd(plant("the vault said no to https://user:SECRETUrl@vault/x with token=SECRETLog from https://vault/blob?s=SECRETQuery"))(c)
	c.CreatePod(lab.Pod{})
	c.CreatePod(lab.Pod{Namespace: "second"})
	c.AwaitFinding("SandboxNetworkFailing", true, lab.Patience)
	reveals("the vault said no")

	c.Sh(lab.Node1, plant(`sed -i 's/"SECRETCni"/SECRETCni/' `+labConflist+`
sed -i '/client-/d; s/^  user:$/  user: {token: SECRETKubelet}/' `+labKubeconfig+`
sed -i '/^\[Service\]/a Environment=HTTPS_PROXY=http://user:SECRETProxy@127.0.0.1:9' `+labKubeletUnit+`
systemctl daemon-reload; systemctl restart kubelet`))
	awaitReported(c, "CNIFault", "CNIConfigInvalid", true, lab.Patience)
	c.AwaitFinding("APIServerUnreachable", true, lab.Patience)
	reveals("127.0.0.1:9")
}

func TestAPodsSecretsReachNoOutput(t *testing.T) {
	c := lab.Start(t)
	c.StartAgent()
	c.AwaitClear(lab.Node1)
	const namespace = "team-a"
	fromSecret := func(key string) string {
		return `"env": [{"name": "VALUE", "valueFrom": {"secretKeyRef": {"name": "db", "key": "` + key + `"}}}],`
	}
	pods := map[string]string{
		"command": fromSecret("word") + `"command": ["$(VALUE)"],`,
		"nul":     fromSecret("nul"),
		"hook":    fromSecret("word") + `"lifecycle": {"postStart": {"exec": {"command": ["sh", "-c", "echo $VALUE; exit 1"]}}},`,
		"probe":   fromSecret("word") + `"readinessProbe": {"periodSeconds": 1, "exec": {"command": ["sh", "-c", "echo $VALUE; exit 1"]}},`,
	}
	for name, container := range pods {
		tenantPod(c, namespace, name, tenantImage, container, "")
	}
	c.Must(c.Create("/api/v1/namespaces/"+namespace+"/secrets",
		fmt.Appendf(nil, `{"metadata": {"name": "db"}, "stringData": {"word": "%sWord", "nul": "%[1]sNul\u0000x"}}`, plantedSecret)))
	c.Eventually(2*lab.Patience, "Kubernetes itself to repeat the secrets", func() error {
		events := c.Kubectl("get", "events", "-n", namespace)
		for _, want := range []string{`exec: "` + plantedSecret, "probe failed: " + plantedSecret, "FailedPostStartHook", "environment variable"} {
			if !strings.Contains(events, want) {
				return fmt.Errorf("no %q in:\n%s", want, events)
			}
		}
		return nil
	})

	all := everyOutput(c)
	// The error is missing from a snapshot that is taken while kubelet tries the container again.
	c.Eventually(lab.Patience, "a snapshot with the container's error", func() error {
		if all["snapshot"] = c.Sh(lab.Node1, lab.Binary+" snapshot"); !strings.Contains(all["snapshot"], `"startError"`) {
			return errors.New("it has none")
		}
		return nil
	})
	c.WriteFile(lab.Node1, "/root/events.txt", []byte(c.Kubectl("get", "events", "-n", namespace)), 0o600)
	all["explain"] = c.Sh(lab.Node1, "journalctl -u kubelet -u containerd | "+lab.Binary+" explain --output=json - /root/events.txt || true")
	for name := range pods {
		answer, err := askJSON[podAnswer](laptop{Cluster: c}, "pod", name, "--namespace", namespace)
		c.Must(err)
		all["pod "+name] = fmt.Sprint(answer)
	}
	for name, output := range all {
		if at := strings.Index(output, plantedSecret); at >= 0 {
			t.Errorf("a secret is in %s: ...%s", name, output[max(0, at-200):min(len(output), at+40)])
		}
	}
	for _, name := range []string{"snapshot", "explain", "pod command", "pod probe"} {
		if !strings.Contains(all[name], "[redacted]") {
			t.Errorf("no error is quoted in %s, so this proves nothing:\n%.2000s", name, all[name])
		}
	}
}

func everyOutput(c *lab.Cluster) map[string]string {
	conditions, err := c.Conditions(lab.Node1)
	c.Must(err)
	var events []lab.Event
	for _, event := range c.Events(lab.Node1) {
		if event.Source.Component == "nodewhy" {
			events = append(events, event)
		}
	}
	return map[string]string{
		"snapshot":           c.Sh(lab.Node1, lab.Binary+" snapshot"),
		"check":              c.Exec(lab.Node1, lab.Binary, "check", "--verbose").Stdout,
		"status":             c.Exec(lab.Node1, lab.Binary, "status", "--output=json").Stdout,
		"metrics":            c.Sh(lab.Node1, "curl -fsS "+lab.AgentURL+"/metrics"),
		"the agent's log":    c.Sh(lab.Node1, "journalctl -u nodewhy"),
		"the stored history": c.Sh(lab.Node1, "cat "+historyDir+"/*"),
		"conditions":         fmt.Sprint(conditions),
		"Events":             fmt.Sprint(events),
	}
}
