package pod

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nodewhy/nodewhy/cli/internal/cluster"
	"github.com/nodewhy/nodewhy/cli/internal/node"
)

const (
	// controllerTimeout is far more than a working scheduler or controller needs to act.
	// Ask retries for this long while it is too early to tell.
	controllerTimeout = 10 * time.Second
	retryInterval     = 2 * time.Second
)

// inquiry is one attempt to read the cluster and answer.
type inquiry struct {
	node.Asker
	// waited is how long the earlier attempts took.
	waited  time.Duration
	notSeen []string
	// isTenant is true if the user may not read Nodes, and isDeveloper if they may but can't ask agents. Neither looks after nodes.
	isTenant, isDeveloper bool
	// hasNoReport is true if the agent on the pod's node can't be asked.
	hasNoReport bool
}

// Ask fails only if the target itself can't be read. The answer lists anything else that could not be read.
func Ask(ctx context.Context, asker node.Asker, target Target) (Answer, error) {
	for began := time.Now(); ; {
		q := &inquiry{Asker: asker, waited: time.Since(began)}
		answer, err := q.about(ctx, target)
		if err != nil || !answer.mayChange || q.waited >= controllerTimeout {
			answer.Leads = q.leads(ctx, answer)
			answer.Namespace, answer.NotSeen = target.Namespace, q.notSeen
			if q.isTenant || q.isDeveloper {
				answer.Next = forTenant(answer.Next, target.Namespace, q.isDeveloper)
			}
			return answer.redacted(), err
		}
		select {
		case <-time.After(retryInterval):
		case <-ctx.Done():
			return Answer{}, ctx.Err()
		}
	}
}

func (q *inquiry) about(ctx context.Context, target Target) (Answer, error) {
	if target.Kind != podKind {
		return q.aboutWorkload(ctx, target)
	}
	pod, err := get[corev1.Pod](ctx, q, target)
	if errors.Is(err, errNotFound) {
		err = fmt.Errorf("%w; for a workload, give its kind too, such as deploy/NAME", err)
	}
	if err != nil {
		return Answer{}, err
	}
	return q.aboutPod(ctx, pod), nil
}

var errNotFound = errors.New("there is no")

func get[Object any](ctx context.Context, q *inquiry, target Target) (Object, error) {
	object, err := cluster.Get[Object](ctx, q.Client, target.Kind.Resource, target.Namespace, target.Name)
	if apierrors.IsNotFound(err) {
		err = fmt.Errorf("%w %s %s in the namespace %s", errNotFound, target.Kind.Name, target.Name, target.Namespace)
	}
	return object, err
}

// noteUnread records what could not be read, if err is set.
func (q *inquiry) noteUnread(what string, err error) {
	if err == nil {
		return
	}
	if line := what + ": " + err.Error(); !slices.Contains(q.notSeen, line) {
		q.notSeen = append(q.notSeen, line)
	}
}

// forTenant marks the steps that need more than the pod's namespace, and puts them last.
func forTenant(steps []string, namespace string, readsNodes bool) []string {
	var own, others []string
	for _, step := range steps {
		isCommand := strings.HasPrefix(step, "kubectl ") || strings.Contains(step, "crictl ")
		isAllowed := readsNodes && (strings.HasPrefix(step, "kubectl nodewhy node ") || step == "kubectl nodewhy fleet")
		if isCommand && !isAllowed && !strings.Contains(step+" ", " -n "+namespace+" ") {
			others = append(others, "ask an administrator to run "+step)
		} else {
			own = append(own, step)
		}
	}
	return append(own, others...)
}

func (q *inquiry) aboutPod(ctx context.Context, pod corev1.Pod) Answer {
	s := situation{pod: pod, siblings: q.siblings(ctx, pod)}
	var err error
	s.events, err = q.Client.EventsOf(ctx, pod.ObjectMeta)
	s.eventsUnread = err != nil
	q.noteUnread("its Events", err)

	nodeName := pod.Spec.NodeName
	if nodeName == "" {
		s.cluster = q.cluster(ctx, pod)
		if fitting := s.fittingNodes(); len(fitting) == 1 {
			nodeName = fitting[0].Name
		}
	}
	if nodeName != "" {
		s.node, err = q.Look(ctx, nodeName)
		q.isTenant, q.isDeveloper = apierrors.IsForbidden(err), apierrors.IsForbidden(s.node.NoReport)
		q.hasNoReport = err != nil || s.node.NoReport != nil
		s.nodeIsGone = errors.Is(err, node.ErrNoSuchNode)
		if !s.nodeIsGone {
			q.noteUnread("its node", err)
		}
		q.noteUnread("the report of "+nodeName+", so only its conditions were read", s.node.NoReport)
	}
	s.now = q.Client.Now()
	s.log = q.lastLog(ctx, s)
	return s.answer()
}
