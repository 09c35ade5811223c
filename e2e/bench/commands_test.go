package bench

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

// BenchmarkCommands times each command against the lab's API server, as copies of a real Node and of its agent's pod are added.
// The copies have no kubelet, so `drift`, which asks every agent, has a benchmark of its own in its package.
func BenchmarkCommands(b *testing.B) {
	c := lab.Start(b)
	c.Discard()
	c.InstallAgent()
	c.AwaitClear(lab.Node1)
	c.AwaitClear(lab.Node2)
	c.Apply(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "unplaced"}, "spec": {"nodeSelector": {"pool": "none"},
		"containers": [{"name": "main", "image": "localhost/busybox:lab"}]}}`)
	c.Eventually(lab.Patience, "the scheduler's refusal", func() error {
		if len(c.Events("unplaced")) == 0 {
			return errors.New("the pod has no Event")
		}
		return nil
	})
	// The controllers would evict the pods of Nodes that have no kubelet.
	c.Sh(lab.ControlPlane, "systemctl stop kube-controller-manager kube-scheduler")
	addCopies := copier(c)

	resident := lab.Resident(lab.Node1)
	commands := []string{
		"fleet", "node node1", "node node1 --since 12h", "logs node1", "diff node1 node2", "pod " + resident, "pod unplaced",
		"pod ds/nodewhy -n kube-system", "reach " + resident + " svc/kubernetes:443", "canary node1",
	}
	rows, nodes := make([]string, len(commands)), 2
	for _, size := range []int{50, 500, 5000} {
		addCopies(nodes, size)
		nodes = size
		for i, command := range commands {
			rows[i] += " | " + timeCommand(c, command)
		}
	}
	fmt.Println("\n| Wall time, CPU time | 50 nodes | 500 | 5,000 |\n|---|---|---|---|")
	for i, command := range commands {
		fmt.Printf("| `%s`%s |\n", command, rows[i])
	}
}

// timeCommand gives the medians of three runs.
func timeCommand(c *lab.Cluster, command string) string {
	const wrongUsage = 2
	var wall, cpu []time.Duration
	for range 3 {
		cmd, began := c.Command(lab.Path("bin/nodewhy"), strings.Fields(command)...), time.Now()
		output, _ := cmd.CombinedOutput()
		state := cmd.ProcessState
		if state.ExitCode() == wrongUsage || state.ExitCode() < 0 {
			c.T.Errorf("%s: %s", command, output)
		}
		wall, cpu = append(wall, time.Since(began)), append(cpu, state.UserTime()+state.SystemTime())
	}
	return fmt.Sprintf("%.2f s, %.2f s", lab.Percentile(wall, 50).Seconds(), lab.Percentile(cpu, 50).Seconds())
}

// copier returns a function that adds copies of Node2, numbered from one number up to another. Each lists 50 images, as a
// busy node does.
func copier(c *lab.Cluster) func(from, to int) {
	const pods = "/api/v1/namespaces/kube-system/pods"
	agent := strings.TrimPrefix(c.AgentPod(lab.Node2), "kube-system/")
	template := func(path string) string {
		var object json.RawMessage
		c.Must(c.Get(path, &object))
		// Only the object's own UID comes before a resourceVersion.
		return regexp.MustCompile(`"uid":\s*"[^"]*",\s*"resourceVersion":\s*"\d+",`).ReplaceAllString(string(object), "")
	}
	var images string
	for i := range 50 {
		images += fmt.Sprintf(`{"names": ["registry.example/team/app-%d@sha256:%064d", "registry.example/team/app-%[1]d:v1.2.3"],
			"sizeBytes": 123456789},`, i, i)
	}
	node := regexp.MustCompile(`"images":\s*\[`).ReplaceAllString(template("/api/v1/nodes/"+lab.Node2), `"images": [`+images)
	pod := template(pods + "/" + agent)
	return func(from, to int) {
		const writers = 8
		var group sync.WaitGroup
		for writer := range writers {
			group.Go(func() {
				for i := from + writer; i < to; i += writers {
					name := fmt.Sprintf("worker-%04d", i)
					renamed := strings.NewReplacer(`"`+lab.Node2+`"`, `"`+name+`"`, agent, "nodewhy-"+name)
					for _, err := range []error{
						c.Create("/api/v1/nodes", []byte(renamed.Replace(node))), c.Create(pods, []byte(renamed.Replace(pod))),
						c.Replace(pods+"/nodewhy-"+name+"/status", []byte(renamed.Replace(pod))),
					} {
						if err != nil {
							c.T.Error(err)
							return
						}
					}
				}
			})
		}
		group.Wait()
	}
}
