package pod

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/cli/internal/cluster"
)

// Kind is a pod, or a workload that creates pods.
type Kind struct {
	// Name is singular, and Short is kubectl's abbreviation.
	Name, Short string
	Resource    cluster.Resource
}

var (
	podKind     = Kind{"pod", "po", cluster.Pods}
	deployment  = Kind{"deployment", "deploy", cluster.Resource{Group: "apps", Name: "deployments"}}
	replicaSet  = Kind{"replicaset", "rs", cluster.Resource{Group: "apps", Name: "replicasets"}}
	statefulSet = Kind{"statefulset", "sts", cluster.Resource{Group: "apps", Name: "statefulsets"}}
	daemonSet   = Kind{"daemonset", "ds", cluster.DaemonSets}
	job         = Kind{"job", "job", cluster.Resource{Group: "batch", Name: "jobs"}}
)

// Kinds lists what can be asked about.
func Kinds() []Kind { return []Kind{podKind, deployment, replicaSet, statefulSet, daemonSet, job} }

// Target is what was asked about.
type Target struct {
	Kind            Kind
	Namespace, Name string
}

// ParseTarget takes NAME, KIND/NAME or KIND NAME, with a kind spelt in any of kubectl's ways.
func ParseTarget(args []string) (Target, error) {
	word, name, hasKind := strings.Cut(strings.Join(args, "/"), "/")
	if !hasKind {
		return Target{Kind: podKind, Name: word}, nil
	}
	spelt, _, _ := strings.Cut(strings.ToLower(word), ".") // as in deployment.apps
	if slices.Contains([]string{"svc", "service", "services"}, spelt) {
		return Target{}, fmt.Errorf("a Service is tested from a pod that uses it: kubectl nodewhy reach POD %s",
			finding.Quote("svc/"+name+":PORT"))
	}
	var names []string
	for _, kind := range Kinds() {
		if slices.Contains([]string{kind.Name, kind.Short, kind.Resource.Name}, spelt) {
			return Target{Kind: kind, Name: name}, nil
		}
		names = append(names, kind.Name)
	}
	return Target{}, fmt.Errorf("%.80q is not one of %s; give a namespace with -n", word, strings.Join(names, ", "))
}
