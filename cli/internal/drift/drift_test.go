package drift

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/cli/internal/cluster/clustertest"
	"github.com/nodewhy/nodewhy/cli/internal/node"
	"github.com/nodewhy/nodewhy/cli/internal/terminal"
)

// simulation gives each agent a snapshot.
type simulation struct {
	Nodes       int
	IsForbidden bool
	Edit        func(number int, node *corev1.Node, agent *corev1.Pod)
	// answer edits a node's snapshot. It returns "" for an agent that hangs up.
	answer func(node int, snapshot string) string
}

// snapshotTemplate is a real node's snapshot, with as many sysctls as a real kernel has.
func snapshotTemplate(t testing.TB) string {
	var snapshot facts.Snapshot
	data, err := os.ReadFile("../../../checks/testdata/lab/healthy.json")
	if err == nil {
		err = json.Unmarshal(data, &snapshot)
	}
	if err != nil {
		t.Fatal(err)
	}
	sysctls := facts.SettingValues{}
	for i := range 700 {
		sysctls[fmt.Sprint("net.ipv4.setting_", i)] = strconv.Itoa(i)
	}
	snapshot.NodeName, snapshot.Settings = "NODE", facts.Present(facts.Settings{
		Sysctls: facts.Present(sysctls), OSRelease: facts.Present(facts.SettingValues{"SERIAL": "sNODEs"}),
		Runtime: facts.DaemonSettings{Name: "containerd", Process: facts.Present(facts.SettingValues{"LimitNOFILE": "1048576"})},
	})
	data, _ = json.Marshal(snapshot)
	return string(data)
}

func (s simulation) start(t testing.TB) node.Asker {
	template := snapshotTemplate(t)
	answer := func(number int) string {
		return s.answer(number, strings.ReplaceAll(template, "NODE", fmt.Sprint("n", number)))
	}
	return node.Asker{Client: clustertest.Cluster{Nodes: s.Nodes, IsForbidden: s.IsForbidden, Edit: s.Edit, Answer: answer}.Start(t)}
}

// fewDiffer gives three nodes a low limit. Two others give no usable answer.
func fewDiffer(node int, snapshot string) string {
	switch node {
	case 3, 5, 8:
		return strings.Replace(snapshot, `"LimitNOFILE":"1048576"`, `"LimitNOFILE":"1024"`, 1)
	case 1:
		return ""
	case 2:
		return "<html>"
	}
	return snapshot
}

func printed(result Result) string {
	var out strings.Builder
	result.Print(terminal.New(&out), false)
	return out.String()
}

func TestFiveHundredAgents(t *testing.T) {
	var calls int
	result, err := Read(t.Context(), simulation{Nodes: 500, answer: fewDiffer}.start(t), "", func(done, total int) {
		if done != calls || total != 500 {
			t.Errorf("call %d of progress says %d of %d", calls, done, total)
		}
		calls++
	})
	if err != nil || calls != 501 || !result.Differs() || result.Complete() {
		t.Fatalf("%v, after %d calls of progress:\n%s", err, calls, printed(result))
	}
	for _, want := range []string{
		"containerd's LimitNOFILE\n  1024 on 3 of 498 nodes: n3, n5, n8\n  1048576 on the other 495\n",
		"1 difference among 498 nodes.", "another value on every node: the OS's SERIAL", "2 nodes did not answer.\n  n1: ", "n2: ",
	} {
		if !strings.Contains(printed(result), want) {
			t.Errorf("no %q in:\n%s", want, printed(result))
		}
	}
}

func TestPoolsAreComparedApartUnlessASelectorJoinsThem(t *testing.T) {
	asker := simulation{
		Nodes: 4,
		Edit: func(number int, n *corev1.Node, _ *corev1.Pod) {
			n.Labels = map[string]string{"karpenter.sh/nodepool": fmt.Sprint("p", number%2)}
		},
		answer: func(node int, snapshot string) string {
			limit := strings.NewReplacer(`"LimitNOFILE":"1048576"`, fmt.Sprintf(`"LimitNOFILE":"%d"`, node%2), fmt.Sprintf("sn%ds", node), "s")
			return limit.Replace(snapshot)
		},
	}.start(t)
	for selector, want := range map[string]string{
		"":    "0 differences among 2 nodes with karpenter.sh/nodepool=p1.",
		"a=b": "  0 on 2 of 4 nodes: n0, n2\n  1 on 2 of 4 nodes: n1, n3\n",
	} {
		result, err := Read(t.Context(), asker, selector, func(int, int) {})
		if err != nil || result.Differs() != (selector != "") || !result.Complete() || !strings.Contains(printed(result), want) {
			t.Errorf("with the selector %q: %v\n%s", selector, err, printed(result))
		}
	}
}

func TestASelectorThatMatchesNothingIsAnError(t *testing.T) {
	_, err := Read(t.Context(), simulation{}.start(t), "a=b", func(int, int) {})
	if err == nil || !strings.Contains(err.Error(), "matches the selector a=b") {
		t.Errorf("got %v", err)
	}
}

func TestWithoutTheRightToAskAgentsTheNodesVersionsAreCompared(t *testing.T) {
	asker := simulation{Nodes: 100, IsForbidden: true, Edit: func(number int, n *corev1.Node, _ *corev1.Pod) {
		n.Status.NodeInfo.KernelVersion = map[bool]string{true: "6.1", false: "6.8"}[number == 7]
	}}.start(t)
	result, err := Read(t.Context(), asker, "", func(int, int) {})
	if err != nil || result.Complete() {
		t.Fatalf("%v\n%s", err, printed(result))
	}
	for _, want := range []string{"kernel\n  6.1 on 1 of 100 nodes: n7", "permission to get and create pods/portforward"} {
		if !strings.Contains(printed(result), want) {
			t.Errorf("no %q in:\n%s", want, printed(result))
		}
	}
}

// BenchmarkRead includes the simulated API server and agents, which run in the same process.
func BenchmarkRead(b *testing.B) {
	for _, nodes := range []int{500, 5000} {
		b.Run(strconv.Itoa(nodes), func(b *testing.B) {
			asker := simulation{Nodes: nodes, answer: fewDiffer}.start(b)
			var memory runtime.MemStats
			for b.Loop() {
				_, err := Read(b.Context(), asker, "", func(done, total int) {
					if done == total {
						runtime.GC()
						runtime.ReadMemStats(&memory)
					}
				})
				if err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(memory.HeapAlloc)/(1<<20), "live-MiB")
		})
	}
}
