// Package gather runs the sources that fill a snapshot, so that a source that
// hangs stalls only itself.
package gather

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"reflect"
	"strings"
	"time"

	"github.com/nodewhy/nodewhy/agent/internal/apiclient"
	"github.com/nodewhy/nodewhy/agent/internal/discover"
	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/checks"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/internal/config"
)

// Env is what sources are built from.
type Env struct {
	Root      *host.Root
	Paths     config.Paths
	Catalogue *checks.Catalogue
	// NodeName is --node-name. Read the effective name from the snapshot.
	NodeName string
	// Live is true in the agent, and false for a single look.
	Live bool
	// API is the client for the agent's own account, or nil.
	API *apiclient.Client
	// FollowKubelet, if set, is given a function that returns the kubelet last found, so that API can fail over to its server.
	FollowKubelet func(last func() *discover.Kubelet)
	// Probes allows packets to peers, the API's Service and DNS.
	Probes bool
	// ProbeTargets and WitnessNamespace are the config file's.
	ProbeTargets     []config.ProbeTarget
	WitnessNamespace string
}

// NamespaceOfWitness is the only namespace in which a pod is taken for the witness. Any tenant can copy the witness's
// name and labels, but whoever can create a pod beside the agent can also use the agent's privileged account.
func (env Env) NamespaceOfWitness() string {
	own, _ := os.ReadFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace") // absent outside a pod
	return cmp.Or(env.WitnessNamespace, strings.TrimSpace(string(own)), "kube-system")
}

// The sources that others name in After and Uses.
const (
	Host      = "host"
	Processes = "processes"
	Units     = "units"
	Kubelet   = "kubelet"
	Runtime   = "runtime"
	Pods      = "pods"
	API       = "api"
	Node      = "node"
	CNI       = "cni"
	Links     = "links"
	Routes    = "routes"
	Wiring    = "pod-wiring"
	BGP       = "bgp"
	Logs      = "logs"
	Ledger    = "ledger"
	Attempts  = "attempts"
	Probes    = "probes"
	Witness   = "witness"
)

// Source fills one fact of the snapshot.
type Source struct {
	// Name is a metric label, so it never changes.
	Name string
	// After names the sources whose facts Read needs. It is read after them, and
	// again whenever one of them changes.
	After []string
	// Uses names the sources whose last facts it only looks at. It neither waits for
	// them nor is read when they change. It sees no facts but these, After's and its own.
	Uses []string
	// Timeout is how long others wait for it; zero means DefaultTimeout. Read's context
	// lasts longer, so that a late answer is still used: bound a question with Within.
	Timeout time.Duration
	// Every spaces out a costly source's readings. Zero means every sweep.
	// Every source is read once more just before a finding is raised or cleared.
	Every time.Duration
	// OnRequest also has it read when a command asks for the snapshot. It is for a fact that no check needs.
	OnRequest bool
	// Due may ask for a reading between sweeps, given when the last one began. It is called at each
	// sweep and after each reading of a fact that the source sees, never during Read. Zero asks for none.
	Due  func(known *facts.Snapshot, last time.Time) time.Time
	Read Reader

	// Watch lists host files and directories whose change brings the next
	// reading forward. They need not exist.
	Watch func(*facts.Snapshot) []string
	// Follow runs for the agent's life, and again after a panic. It calls wake to bring
	// this source's next reading forward. wake never blocks, and is debounced.
	Follow func(ctx context.Context, wake func())
	// React is given each judged snapshot in the agent. It must not block.
	React func(ctx context.Context, snapshot *facts.Snapshot, report finding.Report, log *slog.Logger)
	// Close releases connections and processes.
	Close func()
}

// DefaultTimeout keeps a chain of overdue sources within the time that `check` has.
const DefaultTimeout = 2 * time.Second

// Reader reads one fact. Make one with Into.
type Reader interface {
	read(ctx context.Context, known *facts.Snapshot) update
	failed(err error) update
	copy(to, from *facts.Snapshot)
}

// update is a fact that was read, ready to be stored.
type update struct {
	failure string
	store   func(*facts.Snapshot) (changed bool)
}

// Into returns a Reader that stores what read returns in the snapshot's field.
// read never runs twice at once, so it may keep a cache. It must not change
// known, nor a value that it has returned; known holds its previous result.
// It may keep facts of known, but not known itself, which is used again.
func Into[T any](field func(*facts.Snapshot) *facts.Fact[T], read func(ctx context.Context, known *facts.Snapshot) facts.Fact[T]) Reader {
	return fieldReader{
		field: func(s *facts.Snapshot) reflect.Value { return reflect.ValueOf(field(s)) },
		gather: func(ctx context.Context, known *facts.Snapshot) reflect.Value {
			return reflect.ValueOf(new(read(ctx, known)))
		},
	}
}

// fieldReader's functions return a *facts.Fact[T]. It is not generic, because its methods would then be compiled
// for each type of fact, and take half a megabyte of the agent's memory.
type fieldReader struct {
	field  func(*facts.Snapshot) reflect.Value
	gather func(context.Context, *facts.Snapshot) reflect.Value
}

func (r fieldReader) read(ctx context.Context, known *facts.Snapshot) update {
	return r.update(r.gather(ctx, known))
}

func (r fieldReader) failed(err error) update {
	unreadable, fact := facts.Unreadable[struct{}](err), r.field(&facts.Snapshot{})
	fact.Elem().FieldByName("State").SetString(string(unreadable.State))
	fact.Elem().FieldByName("Error").SetString(unreadable.Error)
	return r.update(fact)
}

func (r fieldReader) copy(to, from *facts.Snapshot) { r.field(to).Elem().Set(r.field(from).Elem()) }

func (r fieldReader) update(fact reflect.Value) update {
	u := update{store: func(s *facts.Snapshot) bool {
		changed := !reflect.DeepEqual(r.field(s).Interface(), fact.Interface())
		r.field(s).Elem().Set(fact.Elem())
		return changed
	}}
	if facts.State(fact.Elem().FieldByName("State").String()) == facts.StateUnreadable {
		u.failure = fact.Elem().FieldByName("Error").String()
	}
	return u
}
