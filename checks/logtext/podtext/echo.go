package podtext

import (
	"sync"

	"github.com/nodewhy/nodewhy/checks/logtext/phrase"
	"github.com/nodewhy/nodewhy/checks/logtext/wordings/lists"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// Field is a part of a pod that an error can repeat.
type Field int

// The fields.
const (
	NoField Field = iota
	Command
	Environment
	WorkingDir
	Mount
	User
	// Security is SELinux options, capabilities, and AppArmor profiles.
	Security
	SeccompProfile
	Sysctl
	// DNS is the hostname and the resolver's options.
	DNS
	HostPort
	Annotation
	// ImageName is one that does not parse. A valid one is a name like any other.
	ImageName
	// Hook and Probe are a command and its output.
	Hook
	Probe
	// Dump is a whole object or config, printed beside an error. It does not say what is wrong.
	Dump
)

// isPath is true where the value goes to a system call, whose errno the daemon then writes after it.
func (f Field) isPath() bool {
	return f == Command || f == WorkingDir || f == Mount || f == SeccompProfile
}

// Step is a part of starting a pod. It decides which wrappers repeat the spec: a sysctl in the
// runtime's error is the pod's, while one in a network plugin's error is the node's.
type Step int

// The steps. As a set, they say where a wrapper counts.
const (
	NoStep  Step = 0
	Sandbox Step = 1 << iota
	Container
	network

	inRuntime = Sandbox | Container
)

var wrappers = lists.Load[struct {
	EntersSandbox, EntersContainer, EntersNetwork, NotEchoes             phrase.List
	Command, Environment, WorkingDir, Mount, SubPath, User, Security     phrase.List
	SeccompProfile, Sysctl, DNS, HostPort, Annotation, NetworkAnnotation phrase.List
	ImageName, Hook, Probe, ProbeCommand, Dump                           phrase.List
}]("podtext.yaml")

// echo is a list of wrappers after which a field's value follows.
type echo struct {
	field   Field
	within  Step
	phrases phrase.List
}

var echoes = sync.OnceValue(func() []echo {
	w := wrappers()
	return []echo{
		{Command, Container, w.Command},
		{Environment, Container, w.Environment},
		{WorkingDir, Container, w.WorkingDir},
		{Mount, Container, w.Mount},
		{Mount, NoStep, w.SubPath},
		{User, Container, w.User},
		{Security, inRuntime, w.Security},
		{SeccompProfile, inRuntime, w.SeccompProfile},
		{Sysctl, inRuntime, w.Sysctl},
		{DNS, inRuntime, w.DNS},
		{HostPort, inRuntime | network, w.HostPort},
		{Annotation, inRuntime | network, w.Annotation},
		{Annotation, network, w.NetworkAnnotation},
		{ImageName, NoStep, w.ImageName},
		{Hook, NoStep, w.Hook},
		{Probe, NoStep, w.Probe},
		{Probe, Container, w.ProbeCommand},
		{Dump, NoStep, w.Dump},
	}
})

// allEchoes joins the echoes' phrases.
var allEchoes = sync.OnceValue(func() phrase.List {
	return phrase.Join(xslices.Map(echoes(), func(e echo) phrase.List { return e.phrases })...)
})

// findEcho returns the outermost wrapper that repeats a field, and where it ends in the folded line.
func findEcho(step Step, line phrase.Text) (field Field, end int) {
	present := allEchoes().Found(make([]phrase.Entry, 0, phrase.UsualFinds), line)
	if len(present) == 0 {
		return NoField, 0
	}
	var runtimeFrom int
	if step == NoStep {
		step, runtimeFrom = Sandbox, wrappers().EntersSandbox.Index(line)
		if at := wrappers().EntersContainer.Index(line); at < runtimeFrom {
			step, runtimeFrom = Container, at
		}
	}
	networkFrom := wrappers().EntersNetwork.Index(line)

	start := len(line)
	consider := func(e echo, p phrase.Phrase, from, to int) {
		if from >= to {
			return
		}
		at := from + p.Index(line[from:])
		isOutermost := at >= from && at < to && (at < start || at == start && at+len(p[0]) > end)
		if isOutermost && !wrappers().NotEchoes.Begins(line[at:]) {
			field, start, end = e.field, at, at+len(p[0])
		}
	}
	for _, found := range present {
		e := echoes()[found.List]
		if e.within == NoStep {
			consider(e, found.Phrase, 0, len(line))
		}
		if e.within&step != 0 {
			consider(e, found.Phrase, runtimeFrom, networkFrom)
		}
		if e.within&network != 0 {
			consider(e, found.Phrase, networkFrom, len(line))
		}
	}
	return field, end
}
