// Package finding is the vocabulary that checks and outputs share: reasons,
// findings and reports.
package finding

import (
	"slices"
	"time"

	"github.com/nodewhy/nodewhy/checks/xslices"
)

// Code is a reason's name, as it appears in reports, metrics and conditions.
type Code string

// Area is the part of a node that a reason belongs to.
type Area string

// The areas, in the order in which they are reported.
const (
	AreaCNI          Area = "cni"
	AreaNetwork      Area = "network"
	AreaRuntime      Area = "runtime"
	AreaKubelet      Area = "kubelet"
	AreaControlPlane Area = "controlplane"
	// AreaOutcome is what was measured of pods themselves, whatever its cause.
	AreaOutcome Area = "outcome"
)

// Areas lists every area.
func Areas() []Area {
	return []Area{AreaCNI, AreaNetwork, AreaRuntime, AreaKubelet, AreaControlPlane, AreaOutcome}
}

// Condition is the type of the area's Node condition. The control plane has
// none: replacing this node would not help, and a sick etcd needs no more writes.
func (a Area) Condition() string {
	return map[Area]string{
		AreaCNI: "CNIFault", AreaNetwork: "PodNetworkFault", AreaRuntime: "RuntimeFault", AreaKubelet: "KubeletFault",
		AreaOutcome: "PodsFailing",
	}[a]
}

// Conditions lists the types of the Node conditions that nodewhy writes.
func Conditions() []string {
	return slices.DeleteFunc(xslices.Map(Areas(), Area.Condition), func(condition string) bool { return condition == "" })
}

// Severity says whether a finding can set a Node condition.
type Severity string

const (
	// Critical means that pods can't start or talk on this node.
	Critical Severity = "critical"
	// Warning is drift, a risk, or something that may not be this node's fault.
	Warning Severity = "warning"
)

// Hold times must outlast what a healthy node passes through.
const (
	// HoldDefault outlasts an installer that rewrites a file or a link.
	HoldDefault = 10 * time.Second
	// HoldRestart outlasts a restart of the runtime or the kubelet.
	HoldRestart = 30 * time.Second
	// HoldRollout outlasts a CNI agent's rollout and an address pool's warm-up.
	HoldRollout = 5 * time.Minute
	// StartGrace is how long a booting or joining node may lack its network
	// config and credentials, from the kubelet's first start in this boot.
	StartGrace = 5 * time.Minute
)

// Reason declares one kind of fault. Every output reads this one declaration.
type Reason struct {
	Code     Code     `json:"reason"`
	Area     Area     `json:"area"`
	Severity Severity `json:"severity"`
	// Breaks is what a critical finding of this reason says has stopped working.
	Breaks Outcome `json:"breaks,omitempty"`
	// Basis is that of its findings, unless one says otherwise.
	Basis Basis `json:"basis,omitempty"`
	// Hold is how long the fault must last before the agent raises it.
	// Zero means HoldDefault.
	Hold time.Duration `json:"-"`
	// AwaitsStart marks what every node shows while it boots or joins. The agent
	// raises it only once its check has passed, or StartGrace is over.
	AwaitsStart bool `json:"awaitsStart,omitempty"`
	// Causes lists the reasons that can bring this one about, likeliest first.
	Causes []Code `json:"causes,omitempty"`
	// Explains lists reasons that this one can bring about. The catalogue adds it to the end of their Causes.
	Explains []Code `json:"-"`
	// Confirms lists those of the causes that are only a risk until this failure is measured.
	// Beside a critical finding of this reason, they are critical too.
	Confirms []Code `json:"-"`
	// ExplainsPodsOnlyIfCritical marks a fault that, as a warning, may belong to any program on the node.
	// The warning is then never given as the cause of failing pods.
	ExplainsPodsOnlyIfCritical bool `json:"-"`
	// Traits say what else the fault does to pods. The pod command picks a pod's possible causes by them.
	Traits Traits `json:"-"`

	// Summary and Fix come from the reason's page in docs/reasons, or from the config file.
	// Summary is one sentence that stands alone, as in an alert.
	Summary string `json:"summary"`
	// Fix is the general fix, in which commands are indented. A finding may carry a more exact one.
	Fix string `json:"fix"`
}

// Traits is a set of a fault's effects on pods.
type Traits uint8

// The traits.
const (
	// DaemonDown means that kubelet or the runtime does no work at all.
	DaemonDown Traits = 1 << iota
	// BlocksStop keeps a deleted pod from stopping.
	BlocksStop
	// BreaksPrograms can make a correct program fail after it has started.
	BreaksPrograms
	// Evicts makes kubelet evict pods.
	Evicts
)

// Runbook is the rest of a reason's page.
type Runbook struct {
	// Explanation says what it means and how it comes about.
	Explanation string `json:"explanation"`
	// Confirm has the commands to start with, one on each line.
	Confirm string `json:"confirm"`
	// Disruption answers: does the fix disturb running pods?
	Disruption string `json:"disruption"`
	// Reboot answers: does the fix survive a reboot?
	Reboot string `json:"reboot"`
	// Replace answers: would replacing the node help?
	Replace string `json:"replace"`
	// LookAlike says what else shows the same signs or prints the same text.
	LookAlike string `json:"lookAlike,omitempty"`
}
