package canary

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodewhy/nodewhy/agent/canary/inside"
)

// pullOtherImage has the node pull the user's image, for a second pod. That pod's command does not exist,
// so nothing of the image is ever run.
func (c *canary) pullOtherImage(ctx context.Context, first corev1.Pod) error {
	pod := first.DeepCopy()
	pod.Name += "-pull"
	container := &pod.Spec.Containers[0]
	container.Image, container.ImagePullPolicy = c.options.PullImage, corev1.PullAlways
	container.Command, container.Args = []string{"/nodewhy-only-pulls-this-image"}, nil

	puller := *c
	puller.report.Pod, puller.report.Stages, puller.progress, puller.onlyPulls = pod.Name, nil, silent{}, true
	began := time.Now()
	if err := puller.runPod(ctx, *pod); err != nil {
		return err
	}
	c.stageBegan = began
	if i := slices.IndexFunc(puller.report.Stages, func(s inside.Stage) bool { return s.Status == inside.Fail }); i >= 0 {
		failed := puller.report.Stages[i]
		c.end(Pull, inside.Fail, cmp.Or(failed.Detail, string(failed.Name)))
	} else {
		c.end(Pull, inside.Pass, "pulled "+c.options.PullImage)
	}
	return nil
}

// imageDetail keeps a pass from being read as proof that the node can pull.
func (c *canary) imageDetail(seen podState) string {
	wasPulled := slices.ContainsFunc(seen.events, func(e corev1.Event) bool { return e.Reason == "Pulling" })
	switch {
	case c.options.Pull, wasPulled:
		return "pulled from its registry"
	case c.options.PullImage != "":
		return ""
	}
	return "no pull was seen; --pull makes one"
}
