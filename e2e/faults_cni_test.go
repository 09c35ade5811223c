package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

const (
	cniFlannelPlugin = "/opt/cni/bin/flannel"
	cniStore         = "/var/lib/cni/networks/cbr0"
	cniSample        = `{"cniVersion":"1.0.0","name":"containerd-net","plugins":[{"type":"bridge","bridge":"cni0","isGateway":true,"ipMasq":true,` +
		`"ipam":{"type":"host-local","ranges":[[{"subnet":"10.88.0.0/16"}]]}}]}`
)

// cniFileFault is a fileFault outside CI, whose finding must hold the given text.
func cniFileFault(name, want, file, script string, mentions ...string) lab.Fault {
	fault := mentioning(fileFault(name, want, file, script), mentions...)
	fault.CI = false
	return fault
}

func cniInCI(fault lab.Fault) lab.Fault {
	fault.CI = true
	return fault
}

// cniReserve reserves the last count addresses for sandboxes that never existed.
func cniReserve(count, age string) lab.Step {
	return lab.Script(`for i in $(seq $((255 - ` + count + `)) 254); do
  printf 'dead%060d\r\neth0' $i >` + cniStore + `/10.244.0.$i
  touch -d '` + age + ` ago' ` + cniStore + `/10.244.0.$i
done`)
}

// cniRunFix runs the first line of the fix that nodewhy prints.
func cniRunFix(reason string) lab.Step {
	return func(c *lab.Cluster) {
		found, _ := c.AwaitReasons(reason).Find(reason)
		line, _, _ := strings.Cut(found.Fix, "\n")
		c.Sh(lab.Node1, line)
	}
}

func cniCuredByFix(fault lab.Fault) lab.Fault {
	fault.Cure = cniRunFix(fault.Want + fault.Warning)
	return fault
}

func TestCNIConfigFaults(t *testing.T) {
	// containerd does not reload for a file that is moved in from another directory.
	const moveIn = "; mv /etc/cni/new " + labConflist
	const awaitUnloaded = "; until crictl info | grep -q NetworkPluginNotReady; do sleep 0.1; done"
	lab.RunFaults(t, []lab.Fault{
		cniFileFault("config-bom", "CNIConfigInvalid", labConflist, `printf '\357\273\277' | cat - /root/kept$file >$file`, "byte order mark"),
		cniFileFault("config-bad-name", "CNIConfigInvalid", labConflist, `sed -i 's/cbr0/pod network/' $file`, `"name"`),
		cniFileFault("config-delegate-ipam", "CNIConfigInvalid", labConflist, `sed -i 's/"hairpinMode"/"ipam": {}, &/' $file`, `"delegate"`),
		cniFileFault("config-mtu-quoted", "CNIConfigInvalid", labConflist, `sed -i 's/"hairpinMode"/"mtu": "1400", &/' $file`, `"mtu"`),
		cniCuredByFix(cniFileFault("config-list-saved-as-conf", "CNIConfigInvalid", labConflist, "mv $file ${file%list}", ".conflist")),
		cniCuredByFix(cniFileFault("config-only-loopback-first", "CNIConfigShadowed", labConflist,
			`echo '{"cniVersion":"0.3.1","name":"lo","type":"loopback"}' >/etc/cni/net.d/00-loopback.conf`, "00-loopback.conf")),
		cniCuredByFix(cniFileFault("config-sample-first", "CNIConfigShadowed", labConflist,
			"echo '"+cniSample+"' >/etc/cni/net.d/10-containerd-net.conflist", "10.88.0.0/16", "10-flannel.conflist")),
		cniInCI(cniCuredByFix(cniFileFault("config-moved-in", "CNIConfigNotLoaded", labConflist,
			"mv $file /etc/cni/new"+awaitUnloaded+moveIn, labConflist))),
		onContainerd(1, cniCuredByFix(cniFileFault("config-directory-made-again", "CNIConfigNotLoaded", labConflist,
			"rm -r /etc/cni/net.d"+awaitUnloaded+"; mkdir /etc/cni/net.d; restore $file"))),
		{
			Name: "config-changed-unseen", Warning: "CNIConfigNotLoaded", Proof: lab.PodsWork,
			Make: lab.Script("sed s/0.3.1/0.4.0/ " + labConflist + " >/etc/cni/new" + moveIn),
			Cure: cniRunFix("CNIConfigNotLoaded"),
		},
		{
			Name: "config-broken-unseen", Warning: "CNIConfigInvalid", Proof: lab.PodsWork,
			Make: lab.Script("keep " + labConflist + "; echo '{' >/etc/cni/new" + moveIn),
			Cure: lab.Script("restore " + labConflist),
		},
		onContainerd(1, laidOut(layOutAsBridge, false,
			cniFileFault("config-too-new-for-runtime", "CNIVersionUnsupported", bridgeConflist, "sed -i s/1.0.0/1.1.0/ $file", "containerd"))),
		{
			Name: "config-broken-runtime-stopped", Want: "CNIConfigInvalid", Also: []string{"RuntimeDown"}, Proof: lab.PodFails,
			Make: lab.Script("systemctl stop containerd; keep " + labConflist + "; truncate -s 90 " + labConflist),
			Cure: lab.Script("restore " + labConflist + "; systemctl start containerd"),
		},
		{Name: "config-without-version", Make: lab.Script("sed -i /cniVersion/d " + labConflist)},
		{Name: "config-1.1.0-containerd2", Containerd: 2, Setup: layOutAsBridge, Make: lab.Script("sed -i s/1.0.0/1.1.0/ " + bridgeConflist)},
		{
			Name: "config-among-clutter", CI: true, Absent: []string{"CNIConfigShadowed", "CNIConfigInvalid", "CNIConfigNotLoaded"},
			Make: lab.Script(`cd /etc/cni/net.d
echo '{ oops' | tee 00-old.conflist.bak 05-cilium.conflist.cilium_bak 00-kubeconfig >/dev/null
mkdir 00-directory.conf
echo '` + cniSample + `' >99-containerd-net.conflist
sed -i 's/$/\r/' 10-flannel.conflist ` + labSubnetEnv + `
echo text >/opt/cni/bin/LICENSE`),
		},
	})
}

// cniSlowCall stalls the ADD of one pod, and then starts another.
func cniSlowCall() lab.Fault {
	const portmap = "/opt/cni/bin/portmap"
	return lab.Fault{
		Name: "one-slow-plugin-call", Warning: "CNIPluginHung", Mentions: []string{"ADD"}, Proof: lab.PodsWork, Agent: true,
		Within: time.Minute + lab.Patience,
		Make: func(c *lab.Cluster) {
			c.Sh(lab.Node1, `cp `+portmap+` /root/portmap
printf '#!/bin/sh\ncase "$CNI_COMMAND $CNI_ARGS" in ADD*POD_NAME=slow*) touch /root/slow; while [ -e /root/slow ]; do sleep 1; done;; esac\nexec /root/portmap\n' >`+portmap)
			c.CreatePod(lab.Pod{Name: "slow"})
			c.Eventually(lab.Patience, "the slow call", func() error { return c.Exec(lab.Node1, "test", "-e", "/root/slow").Err() })
			// A process's start is known only to a second or so, and the good pod must be clearly later.
			c.Sh(lab.Node1, "sleep 2")
			c.RunPod(lab.Pod{})
		},
		Cure: lab.Script("rm /root/slow"),
	}
}

func TestCNIPluginFaults(t *testing.T) {
	const unrunnable = "CNIPluginNotExecutable"
	// It answers VERSION, and hangs on anything else.
	const hangOnAdd = `cp $file /root/flannel; printf '#!/bin/sh\n[ $CNI_COMMAND != ADD ] || { echo $$ >>/root/hung; exec sleep 900; }\nexec /root/flannel\n' >$file`
	callHangs := cniFileFault("plugin-call-hangs", "CNIPluginHung", cniFlannelPlugin, hangOnAdd, "ADD")
	callHangs.NeedsPod, callHangs.Within = true, time.Minute+lab.Patience
	callHangs.Cure = inTurn(lab.Script("restore "+cniFlannelPlugin), runPrintedFix("CNIPluginHung"))
	holdsOutput := cniFileFault("plugin-child-holds-output", "CNIPluginHung", cniFlannelPlugin,
		`cp $file /root/flannel; printf '#!/bin/sh\nsleep 900 &\necho $! >>/root/hung\nexec /root/flannel\n' >$file`, "child")
	holdsOutput.Cure = lab.Script("restore " + cniFlannelPlugin + "; kill $(cat /root/hung) || true")

	lab.RunFaults(t, []lab.Fault{
		cniSlowCall(),
		cniFileFault("plugin-empty", unrunnable, cniFlannelPlugin, ": >$file", "empty"),
		cniFileFault("plugin-cut-off", unrunnable, "/opt/cni/bin/bridge", "truncate -s 100000 $file", "cut off"),
		// EM_S390, which no emulator is registered for.
		cniFileFault("plugin-wrong-architecture", unrunnable, "/opt/cni/bin/host-local", `printf '\026' | dd of=$file bs=1 seek=18 conv=notrunc`, "architecture"),
		cniFileFault("plugin-loader-missing", unrunnable, cniFlannelPlugin, "sed s/ld-linux/ld-other/ /bin/true >$file", "ld-other"),
		cniFileFault("plugin-script-crlf", unrunnable, cniFlannelPlugin, `printf '#!/bin/sh\r\nexit 0\r\n' >$file`, "CRLF"),
		cniCuredByFix(cniFileFault("plugin-noexec-mount", unrunnable, cniFlannelPlugin,
			"mount -t tmpfs -o size=64m tmpfs /mnt; cp -a /opt/cni/bin/. /mnt; mount --bind /mnt /opt/cni/bin; mount -o remount,noexec /opt/cni/bin", "noexec")),
		cniInCI(cniCuredByFix(cniFileFault("plugin-directory-mismatch", "CNIBinDirMismatch", "/etc/containerd/config.toml",
			`printf '[plugins."io.containerd.grpc.v1.cri".cni]\nbin_dir = "/usr/lib/cni"\n' >>$file; rm -rf /usr/lib/cni; systemctl restart containerd`,
			"/usr/lib/cni", "/opt/cni/bin"))),
		callHangs,
		holdsOutput,
	})
}

// cniReplaceNode makes Node1's object again with nothing to give it a pod CIDR, since one can't be taken away.
func cniReplaceNode(c *lab.Cluster) {
	c.Sh(lab.Node1, "keep "+labSubnetEnv+"; rm "+labSubnetEnv)
	c.Discard()
	c.Sh(lab.ControlPlane, "systemctl stop kube-controller-manager")
	c.Kubectl("delete", "node", lab.Node1)
	c.Must(c.Create("/api/v1/nodes", []byte(`{"metadata":{"name":"`+lab.Node1+`"}}`)))
}

// cniRestartResident gives Node1's resident pod the routes of the present config.
func cniRestartResident(script string) lab.Step {
	return func(c *lab.Cluster) {
		c.Sh(lab.Node1, script)
		c.DeletePod(lab.Resident(lab.Node1))
		c.RunPod(lab.Pod{Name: lab.Resident(lab.Node1)})
	}
}

func TestCNIAddressFaults(t *testing.T) {
	const invalid = "FlannelSubnetEnvInvalid"
	const addIPv6Range = `sed -i 's|\[\[{|[[{"subnet": "fd00:244::/64"}], [{|' ` + bridgeConflist + "; sysctl -qw net.ipv6.conf.all.forwarding=1"
	freed := lab.Script("grep -l '^dead0000' " + cniStore + "/10.* | xargs rm")
	lab.RunFaults(t, []lab.Fault{
		cniFileFault("subnet-env-quoted", invalid, labSubnetEnv, `sed -i 's/=\(.*\)/="\1"/' $file`, "line 1", "quotes"),
		cniFileFault("subnet-env-export", invalid, labSubnetEnv, `sed -i 's/^/export /' $file`, "export"),
		cniFileFault("subnet-env-list", invalid, labSubnetEnv, `sed -i 's|/16|&,10.245.0.0/16|' $file`, "several networks"),
		cniInCI(cniFileFault("subnet-env-stale", "FlannelSubnetEnvStale", labSubnetEnv, "sed -i s/10.244.0.1/10.244.7.1/ $file", "10.244.7.0/24", "10.244.0.0/24")),
		{
			Name: "pod-cidr-outside-network", Want: "PodCIDROutsideNetwork", Mentions: []string{"10.42.0.0/16"}, Proof: lab.TrafficFails,
			// With no default route, a pod reaches only flannel's network.
			Setup: lab.Script(`sed -i 's/, "isDefaultGateway": true//' ` + labConflist + "; keep " + labSubnetEnv),
			Make:  cniRestartResident("sed -i s,10.244.0.0/16,10.42.0.0/16, " + labSubnetEnv),
			Cure:  cniRestartResident("restore " + labSubnetEnv),
		},
		{
			Name: "pod-cidr-unassigned", Want: "PodCIDRUnassigned", Proof: lab.PodFails, Make: cniReplaceNode,
			Cure: func(c *lab.Cluster) {
				c.Kubectl("patch", "node", lab.Node1, "--patch", `{"spec":{"podCIDR":"10.244.0.0/24"}}`)
				c.Sh(lab.Node1, "restore "+labSubnetEnv)
			},
		},
		cniCuredByFix(cniFileFault("bridge-wrong-prefix-length", "BridgeAddressMismatch", labSubnetEnv,
			"ip addr flush dev cni0; ip addr add 10.244.0.1/16 dev cni0", "10.244.0.1/16")),
		{Name: "bridge-second-address", Absent: []string{"BridgeAddressMismatch"}, Make: lab.Script("ip addr add 10.244.9.1/24 dev cni0")},
		laidOut(layOutAsBridge, false, cniCuredByFix(cniFileFault("bridge-ipv6-disabled", "BridgeIPv6Disabled", bridgeConflist,
			addIPv6Range+"; sysctl -qw net.ipv6.conf.pods0.disable_ipv6=1", "net.ipv6.conf.pods0.disable_ipv6"))),
		{Name: "bridge-dual-stack", Setup: layOutAsBridge, Make: lab.Script(addIPv6Range)},
		{Name: "ipam-nearly-full", Warning: "IPAMNearlyFull", Absent: []string{"IPAMLeak"}, Proof: lab.PodsWork, Make: cniReserve("240", "1 second"), Cure: freed},
		{
			Name: "ipam-leak", Warning: "IPAMLeak", Mentions: []string{"3 of the"}, Proof: lab.PodsWork, Make: cniReserve("3", "1 hour"),
			Cure: func(c *lab.Cluster) {
				// Old reservations of live pods must survive the printed fix.
				c.Sh(lab.Node1, "touch -d '1 hour ago' "+cniStore+"/*")
				live := c.Sh(lab.Node1, "grep -L '^dead0000' "+cniStore+"/*")
				cniRunFix("IPAMLeak")(c)
				if left := c.Sh(lab.Node1, "ls -d "+cniStore+"/*"); left != live {
					c.T.Errorf("the fix left\n%s\nwant\n%s", left, live)
				}
			},
		},
	})
}
