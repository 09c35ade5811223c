package e2e

import (
	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

// cutPowerOfSettledNode first puts the CNI plugins' state on disk, and nothing else. They do not sync it, and a pod whose
// state file comes back empty can never be torn down, which is a fault of its own.
func cutPowerOfSettledNode(c *lab.Cluster) {
	// Just after a boot, a pod's status is still the last boot's, so the runtime is asked.
	for _, pod := range []string{lab.Resident(lab.Node1), "nodewhy-witness"} {
		c.Eventually(lab.Patience, pod+" to have its network", func() error {
			return c.Exec(lab.Node1, "sh", "-c", "crictl pods --quiet --state ready --name "+pod+" | grep -q .").Err()
		})
	}
	c.Eventually(lab.Patience, "the plugins' files to be synced", func() error {
		return c.Exec(lab.Node1, "find", "/var/lib/cni", "-exec", "sync", "{}", "+").Err() // fails if one is deleted meanwhile
	})
	c.CutPower()
}

// quietRestart requires that the agent raise nothing from the shutdown until pods work again.
func quietRestart(name string, restart lab.Step) lab.Fault {
	return lab.Fault{Name: name, Agent: true, OwnKernel: true, Proof: lab.Proof{Broken: lab.TrafficFails.Cured}, Make: func(c *lab.Cluster) {
		stop := c.Watch("no condition to be True", func() error { return c.NothingRaised(lab.Node1) })
		restart(c)
		c.AwaitAgent()
		lab.PodsWork.Broken(c)
		c.AwaitClear(lab.Node1)
		stop()
		c.Must(c.NoWarningEvent(lab.Node1))
	}}
}

// bootFault shows only after the next boot.
func bootFault(name, want, breaks, cures string, mentions ...string) lab.Fault {
	fault := vmFault(name, want, breaks+"; sync", cures, mentions...)
	fault.Make = inTurn(fault.Make, cutPowerOfSettledNode)
	return fault
}

func vmBootFaults() []lab.Fault {
	const (
		network = "/etc/static-flannel"
		sysctls = "/etc/sysctl.d/k8s.conf"
		modules = "/etc/modules-load.d/k8s.conf"
		service = "10.96.7.7"
	)
	// The first pod to get its network turns forwarding on, so a boot loses that only along with the pods.
	noNetwork := bootFault("vm-boot-without-subnet-env-or-forwarding", "FlannelSubnetEnvMissing",
		"keep "+network+" "+sysctls+"; sed -i /subnet.env/d "+network+"; sed -i /ip_forward/d "+sysctls,
		"restore "+network+" "+sysctls+"; sysctl -qp "+sysctls+"; systemctl restart static-flannel", "/run/flannel/subnet.env")
	noNetwork.Also = []string{"IPForwardingDisabled"}

	noFilter := bootFault("vm-boot-without-br-netfilter", "BridgeNetfilterDisabled",
		"keep "+modules+"; sed -i /br_netfilter/d "+modules,
		"restore "+modules+"; modprobe br_netfilter", "modprobe br_netfilter")
	sameBridge := networkProof("a Service on the same bridge", vmConnects(service+" 8080"))
	noFilter.Proof = lab.Proof{Cured: sameBridge.Cured, Broken: func(c *lab.Cluster) {
		server := networkServer(c, lab.Node1)
		c.Sh(lab.Node1, "iptables -t nat -I PREROUTING -d "+service+" -j DNAT --to-destination "+server)
		lab.TrafficFails.Cured(c)
		c.Eventually(lab.Patience, "the server, at its own address", func() error { return vmConnects(server + " 8080")(c) })
		sameBridge.Broken(c)
	}}

	// No pod can start, the agent's included.
	noOverlay := bootFault("vm-boot-without-overlay", "KernelModuleMissing", "echo 'install overlay /bin/false' >/etc/modprobe.d/cis.conf",
		"rm /etc/modprobe.d/cis.conf; modprobe overlay; systemctl restart containerd", "install overlay /bin/false")
	noOverlay.Agent, noOverlay.NeedsPod = false, true

	return []lab.Fault{
		quietRestart("vm-reboot", (*lab.Cluster).Reboot),
		quietRestart("vm-power-cut", cutPowerOfSettledNode),
		noNetwork,
		noFilter,
		noOverlay,
	}
}

func vmTimeFaults() []lab.Fault {
	const expired = "/var/lib/kubelet/pki/expired.pem"
	certificate := provedBy(kubeletExits, vmFault("vm-certificate-expired", "KubeletCertExpired",
		"readlink "+nodeClientPEM+" >/root/current; ln -sf "+expired+" "+nodeClientPEM+"; systemctl restart kubelet",
		"ln -sf $(cat /root/current) "+nodeClientPEM+"; systemctl restart kubelet", "3 days ago"))
	certificate.Setup = func(c *lab.Cluster) {
		c.WriteFile(lab.Node1, expired, nodeCertificate(c, -365*nodeDay, -3*nodeDay, true), 0o600)
	}

	// kubelet works on until it has to connect again.
	clock := func(name, step, stepBack, mention string) lab.Fault {
		fault := vmFault(name, "ClockSkew", "date -s '"+step+"'", "date -s '"+stepBack+"'; systemctl restart kubelet", mention)
		fault.CutsOff = true
		fault.Proof.Broken = inTurn(lab.Script("systemctl restart kubelet"), lab.PodFails.Broken)
		return fault
	}
	return []lab.Fault{
		certificate,
		clock("vm-clock-behind", "-365 days", "+365 days", "behind"),
		clock("vm-clock-ahead", "+365 days", "-365 days", "ahead"),
	}
}
