// Package canary starts one pod on a node, and reports how far it gets.
package canary

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nodewhy/nodewhy/agent/canary/inside"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/cli/internal/cluster"
)

// The stages of the pod's life, in order. The network tests of package inside come before Delete.
const (
	Create    inside.StageName = "create"
	Admit     inside.StageName = "admit"
	Sandbox   inside.StageName = "sandbox"
	Image     inside.StageName = "image"
	Container inside.StageName = "container"
	// Results is listed only when the pod starts but returns no results.
	Results inside.StageName = "results"
	Delete  inside.StageName = "delete"
	// Pull is listed last, and only for Options.PullImage.
	Pull inside.StageName = "pull"
)

// maxText limits the text from kubelet or a Node object that goes into a report.
const maxText = 1024

// Options say where the pod runs. Only Node and Timeout are required.
type Options struct {
	Node string
	// Namespace and Image default to those of the node's agent.
	Namespace, Image string
	// OwnNamespace is the kubeconfig's. It is the last choice for a user who may not create pods beside the agent.
	OwnNamespace string
	// Pull makes the node ask the registry for Image, even if it has it. PullImage is another image to pull.
	Pull      bool
	PullImage string
	// Timeout is how long the pod may take to start.
	Timeout time.Duration
}

// Report is the result of one canary.
type Report struct {
	Version   int    `json:"version"`
	Node      string `json:"node"`
	Cordoned  bool   `json:"cordoned,omitempty"`
	Namespace string `json:"namespace"`
	Pod       string `json:"pod"`
	Image     string `json:"image"`
	// OK is true if no stage failed, and no fault was raised on the node before or after the pod ran.
	OK     bool           `json:"ok"`
	Stages []inside.Stage `json:"stages"`
	// Causes are what the Node's conditions name.
	Causes []Cause `json:"causes"`
}

// Cause is a fault that the node's agent, or its kubelet, has named.
type Cause struct {
	Reason    string    `json:"reason"`
	Condition string    `json:"condition"`
	Message   string    `json:"message"`
	Since     time.Time `json:"since,omitzero"`
	// Before is true if it was read before the pod was created.
	Before bool `json:"before"`
}

// Progress is told about each step as it happens.
type Progress interface {
	// Begin is called once, before the pod is created.
	Begin(Report)
	Stage(inside.Stage)
	// Waiting is called with kubelet's error while a stage has not finished.
	Waiting(stage inside.StageName, why string)
}

// canary is one run.
type canary struct {
	client   *cluster.Client
	options  Options
	progress Progress
	report   Report
	// candidates returns the Nodes among which to choose peers. A pool reads them once.
	candidates func() ([]corev1.Node, error)
	// onlyPulls ends the run once the pod has its image.
	onlyPulls bool
	// noLimitRanges says why the namespace's LimitRanges could not be read.
	noLimitRanges error
	// stageBegan is when the last stage ended.
	stageBegan time.Time
	// pollEvery and giveUpAfter are shorter in tests.
	pollEvery, giveUpAfter time.Duration
}

// Run returns an error if the node could not be tested. Once it has created the pod it deletes it, even after ctx ends.
func Run(ctx context.Context, client *cluster.Client, options Options, progress Progress) (Report, error) {
	return newCanary(client, options, progress, peerCandidates(ctx, client)).run(ctx)
}

func newCanary(client *cluster.Client, options Options, progress Progress, candidates func() ([]corev1.Node, error)) *canary {
	return &canary{client: client, options: options, progress: progress, candidates: candidates,
		pollEvery: defaultPoll, giveUpAfter: defaultGiveUp}
}

func (c *canary) run(ctx context.Context) (Report, error) {
	pod, err := c.prepare(ctx)
	if err != nil {
		return c.report, err
	}
	c.progress.Begin(c.report)
	c.stageBegan = time.Now()
	if err := c.runPod(ctx, pod); err != nil {
		return c.report, err
	}
	// Where the first pod got no sandbox, a second would only fail in the same way.
	hasSandbox := slices.ContainsFunc(c.report.Stages, func(s inside.Stage) bool { return s.Name == Sandbox && s.Status == inside.Pass })
	if c.options.PullImage != "" && hasSandbox && ctx.Err() == nil {
		if err := c.pullOtherImage(ctx, pod); err != nil {
			return c.report, err
		}
	}
	err = c.addLateCauses(ctx)
	if len(c.report.Causes) > 0 || c.report.stagesThat(inside.Fail) != "" {
		return c.report, nil // the canary has failed, even if the Node could not be read again
	}
	c.report.OK = err == nil
	return c.report, err
}

func (c *canary) runPod(ctx context.Context, pod corev1.Pod) error {
	// An interrupted request could still create the pod after it had been deleted.
	err := c.client.CreatePod(context.WithoutCancel(ctx), pod)
	refusal, answered := errors.AsType[*apierrors.StatusError](err)
	// The pod can already exist only if client-go has retried a request that did arrive.
	if answered && refusal.Status().Code < http.StatusInternalServerError && !apierrors.IsAlreadyExists(err) {
		byLimitRange := strings.Contains(err.Error(), " per Container is ") || strings.Contains(err.Error(), " per Pod is ")
		if byLimitRange && c.noLimitRanges != nil {
			return fmt.Errorf("%w\nnodewhy can fit the pod to the LimitRange, but %w", err, c.noLimitRanges)
		}
		return err
	}
	defer c.deletePod(context.WithoutCancel(ctx))
	if err != nil {
		return err
	}
	c.end(Create, inside.Pass, "")
	return c.follow(ctx)
}

// deletePod does not wait for kubelet, which may be what is broken.
func (c *canary) deletePod(ctx context.Context) {
	const tries = 5
	c.stageBegan = time.Now()
	var err error
	for range tries {
		if err = c.client.Delete(ctx, cluster.Pods, c.report.Namespace, c.report.Pod); err == nil {
			c.end(Delete, inside.Pass, "")
			return
		}
		time.Sleep(c.pollEvery)
	}
	c.end(Delete, inside.Fail, fmt.Sprintf("run `kubectl delete pod --namespace %s %s`: %v", c.report.Namespace, c.report.Pod, err))
}

// end records a stage, which began when the previous one ended.
func (c *canary) end(name inside.StageName, status inside.Status, detail string) {
	c.add(inside.Stage{Name: name, Status: status, Detail: detail,
		Seconds: time.Since(c.stageBegan).Round(time.Millisecond).Seconds()})
}

func (c *canary) add(stage inside.Stage) {
	stage.Detail = finding.Printable(stage.Detail, maxText)
	c.report.Stages, c.stageBegan = append(c.report.Stages, stage), time.Now()
	c.progress.Stage(stage)
}
