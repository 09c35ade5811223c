package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

// TestVM makes the faults that need a kernel of their own. Its agent is the DaemonSet's pod.
func TestVM(t *testing.T) {
	healthy := lab.Fault{Name: "vm-healthy", Agent: true}
	lab.RunOnVM(t, slices.Concat([]lab.Fault{healthy}, vmNetworkFaults()))
	vmDrops(t)
	vmKernel(t)
	lab.RunOnVM(t, vmResourceFaults())
	t.Run("vm-threads-used-up", vmThreadsUsedUp)
	t.Run("vm-history", vmHistory)
	lab.RunOnVM(t, slices.Concat(vmBootFaults(), vmTimeFaults()))
}

func TestOnlyTheVMHasItsOwnKernel(t *testing.T) {
	lab.Long(t)
	if err := lab.Start(t).OwnKernel(lab.Node1); err == nil || !strings.Contains(err.Error(), "refused") {
		t.Errorf("an ordinary node must refuse the VM's faults, but got %v", err)
	}
}

// vmFault stops new pods. Both `check` and the agent must name it.
func vmFault(name, want, breaks, cures string, mentions ...string) lab.Fault {
	return lab.Fault{
		Name: name, Want: want, Mentions: mentions, Proof: lab.PodFails, Agent: true, OwnKernel: true,
		Make: lab.GuestScript(breaks), Cure: lab.GuestScript(cures),
	}
}

func provedBy(proof lab.Proof, fault lab.Fault) lab.Fault {
	fault.Proof = proof
	return fault
}

func inTurn(steps ...lab.Step) lab.Step {
	return func(c *lab.Cluster) {
		for _, step := range steps {
			step(c)
		}
	}
}

// kubeletExits proves that kubelet does not get past its start, which is quicker than waiting for a pod not to.
var kubeletExits = lab.Proof{
	Broken: func(c *lab.Cluster) {
		c.Eventually(lab.Patience, "kubelet to exit", func() error {
			return c.Exec(lab.Node1, "sh", "-c", `[ "$(systemctl show -P NRestarts kubelet)" -gt 0 ]`).Err()
		})
	},
	Cured: lab.PodFails.Cured,
}

// vmConnects is a probe for a TCP connection from Node1's resident pod.
func vmConnects(addressAndPort string) func(*lab.Cluster) error {
	return func(c *lab.Cluster) error {
		return networkInResident(c, lab.Node1, "busybox nc -w 5 "+addressAndPort+" -e true")
	}
}
