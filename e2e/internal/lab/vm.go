package lab

import (
	"crypto/sha256"
	"fmt"
	"os"
	"testing"
)

// ownKernelGuard ends a script anywhere but in the VM. A machine that shares the host's kernel shares its command line.
const ownKernelGuard = `grep -qw nodelab.guest /proc/cmdline || { echo "refused: this machine shares the host's kernel" >&2; exit 1; }
`

// OwnKernel is a probe for a machine on which a fault can't harm the host.
func (c *Cluster) OwnKernel(machine string) error {
	return c.Exec(machine, "sh", "-c", ownKernelGuard).Err()
}

// GuestScript is Script for what touches the clock, swap, disks, modules or machine-wide limits. It runs only in the VM.
func GuestScript(script string) Step { return Script(ownKernelGuard + script) }

// vmIsSound marks a VM that the next test may use.
const vmIsSound = "vm-is-sound"

// RunOnVM tests the faults one after another on one VM, since a boot takes minutes. So each must leave it healthy.
func RunOnVM(t *testing.T, faults []Fault) {
	t.Helper()
	for _, fault := range faults {
		t.Run(fault.Name, func(t *testing.T) {
			c := StartVM(t)
			cure := fault.Cure
			if cure != nil {
				// A test that fails half way still cures its fault, which spares the next a new VM.
				t.Cleanup(func() { cure.do(c) })
				once := cure
				fault.Cure = func(c *Cluster) { cure = nil; once(c) }
			}
			fault.run(c)
		})
	}
}

// StartVM gives a test a healthy cluster whose Node1 is a QEMU guest that runs the DaemonSet.
// The next test gets the same guest, if this one leaves it healthy.
func StartVM(t *testing.T) *Cluster {
	t.Helper()
	if os.Getenv("LAB_VM") == "" {
		t.Skip("runs in make e2e-vm")
	}
	c := &Cluster{T: t, Containerd: 1, state: takeSlots(t, 1), isVM: true}
	c.takeMark("reusable")
	isSound := c.takeMark(vmIsSound) && c.run(c.lab("pid", ControlPlane), nil).Code == 0
	if !isSound {
		c.script("install")
		c.script("down")
		c.script("up", "2")
		c.script("dns") // kubeadm points kubelet at it
		c.script("vm")
	}
	c.connect()
	c.updateAgent()
	c.tidy()
	t.Cleanup(func() {
		if t.Failed() {
			c.logJournal()
			c.tidy()
			c.AwaitHealthy()
		}
		c.mark(vmIsSound)
	})
	c.AwaitClear(Node1)
	c.Delete("/api/v1/namespaces/default/events")
	return c
}

// updateAgent installs the binaries and the DaemonSet, unless a lab that was kept has this build already.
func (c *Cluster) updateAgent() {
	programs, err := binariesUnderTest()
	c.Must(err)
	build, record := fmt.Sprintf("%x", sha256.Sum256(programs.nodewhy)), c.StatePath("vm-build")
	earlier, _ := os.ReadFile(record)
	if string(earlier) == build {
		return
	}
	programs.install(c, Node1)
	programs.install(c, Node2)
	c.InstallAgent()
	if len(earlier) > 0 {
		c.Kubectl("-n", "kube-system", "delete", "pod", "-l", "app.kubernetes.io/name=nodewhy")
		c.AgentPod(Node1)
	}
	c.Sh(Node1, "sync") // a test may cut the power
	c.Must(os.WriteFile(record, []byte(build), 0o600))
}

// tidy leaves only the resident pods, and brings back one that was evicted.
func (c *Cluster) tidy() {
	const pods = "/api/v1/namespaces/default/pods?fieldSelector="
	c.Delete(pods + "metadata.name!%3D" + Resident(Node1) + ",metadata.name!%3D" + Resident(Node2))
	c.Delete(pods + "status.phase%3DFailed")
	c.Delete(pods + "status.phase%3DSucceeded")
	c.settle(Node2)
	c.settle(Node1)
	c.AwaitAgent()
}

// Reboot shuts the VM down cleanly, and returns when its kubelet reports from the new boot.
func (c *Cluster) Reboot() { c.restartVM("reboot") }

// CutPower is Reboot with no shutdown. What was not yet written to disk is lost.
func (c *Cluster) CutPower() { c.restartVM("reboot", "hard") }

func (c *Cluster) restartVM(command ...string) {
	c.T.Helper()
	c.script(command...)
	boot := c.Sh(Node1, "cat /proc/sys/kernel/random/boot_id")
	c.Eventually(Patience, "kubelet to report the new boot", func() error {
		var node struct {
			Status struct{ NodeInfo struct{ BootID string } }
		}
		if err := c.Get("/api/v1/nodes/"+Node1, &node); err != nil || node.Status.NodeInfo.BootID == boot {
			return err
		}
		return fmt.Errorf("the Node has the boot %s, not %s", node.Status.NodeInfo.BootID, boot)
	})
}

// AwaitAgent waits until the VM's agent has a report. Just after a boot, its pod's status is still the last boot's.
func (c *Cluster) AwaitAgent() {
	c.T.Helper()
	c.Eventually(Patience, "the agent's first report", func() error {
		status := c.Exec(Node1, Binary, "status", "--output", "json")
		if status.Stdout == "" {
			return status.Err()
		}
		return nil
	})
}
