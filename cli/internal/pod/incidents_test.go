package pod

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/checks/finding"
)

// exited is a container in a crash loop, whose last run took 14 s.
func exited(status int) change {
	return container(fmt.Sprintf(`"restartCount": 3, "state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": {"terminated":
		{"reason": "Error", "exitCode": %d, "startedAt": "2026-03-04T11:58:46Z", "finishedAt": "2026-03-04T11:59:00Z"}}`, status))
}

func logged(lines ...string) change { return func(s *situation) { s.log = lines } }

func ended(reason, message string) change {
	return pod(fmt.Sprintf(`"status": {"phase": "Failed", "reason": %q, "message": %q}`, reason, message))
}

// listed adds a finding that lists the pod.
func listed(code finding.Code, area finding.Area, severity finding.Severity) change {
	return func(s *situation) {
		s.node.State.Findings = append(s.node.State.Findings, finding.Finding{
			Reason: code, Area: area, Severity: severity, Pods: []finding.PodRef{{Namespace: s.pod.Namespace, Name: s.pod.Name}},
		})
	}
}

var (
	justCreated = pod(`"metadata": {"creationTimestamp": "2026-03-04T11:59:55Z"}`)
	justReady   = pod(`"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}],
		"containerStatuses": [{"name": "main", "ready": true, "state": {"running": {"startedAt": "2026-03-04T11:59:55Z"}}}]}`)
	wrongCommand = crashed("StartError", `unable to start container process: exec: "/nope": stat /nope: no such file or directory`)
)

func TestNoFaultOfTheNodeIsBlamedOnThePod(t *testing.T) {
	noGPUs := func(s *situation) {
		decode(`{"status": {"capacity": {"lab.test/gpu": "0"}, "allocatable": {"lab.test/gpu": "0"}}}`, &s.node.Node)
		pod(`"spec": {"containers": [{"name": "main", "resources": {"requests": {"lab.test/gpu": "1"}}}]}`)(s)
	}
	for name, incident := range map[string]struct {
		changes []change
		// needsEvidence is true if the pod's status looks just like that of a program with a bug.
		needsEvidence bool
	}{
		"a damaged image":              {changes: []change{exited(255)}},
		"a damaged image, on runc 1.1": {changes: []change{exited(1), logged("exec /bin/sh: exec format error")}},
		"/run is full": {changes: []change{event("FailedCreatePodSandBox",
			"failed to create containerd task: write /run/containerd/1f/config.json: no space left on device: unknown", 0)}},
		"a pull queued behind another": {changes: []change{event("Pulling", `Pulling image "r.example/web"`, time.Minute)}},
		"a credential provider fails": {changes: []change{waiting("ErrImagePull", `failed to resolve reference "r.example/web": `+
			"pull access denied, repository does not exist or may require authorization: authorization failed: no basic auth credentials")}},
		"an eviction threshold": {changes: []change{ended("Evicted", "Pod was rejected: The node had condition: [DiskPressure]. ")}},
		"a device plugin is gone": {changes: []change{noGPUs, ended("UnexpectedAdmissionError",
			"Pod was rejected: Allocate failed due to no healthy devices present; cannot allocate unhealthy devices lab.test/gpu")}},
		"its devices are gone": {changes: []change{noGPUs, ended("OutOflab.test/gpu", "Node didn't have enough resource")}},
		"the root mount is private": {changes: []change{waiting("CreateContainerError", `failed to generate container "1f" spec: `+
			`failed to generate spec: path "/var/lib/kubelet/plugins" is mounted on "/" but it is not a shared mount`)}},
		"the runtime has its own mounts": {
			changes:       []change{exited(1), logged("wc: /var/run/secrets/kubernetes.io/serviceaccount/token: No such file or directory")},
			needsEvidence: true,
		},
		"D-Bus hangs": {},
		"D-Bus times out": {changes: []change{event("FailedCreatePodContainer",
			"unable to ensure pod container exists: Timeout waiting for systemd to create kubepods-besteffort-pod1.slice", 0)}},
		"probes are dropped": {changes: []change{exited(137),
			event("Unhealthy", "Liveness probe failed: dial tcp 10.244.0.5:8080: i/o timeout", time.Minute)}},
		"probes are dropped, and Events are gone": {changes: []change{exited(137)}},
		"the lease is too slow":                   {changes: []change{ready, func(s *situation) { s.node.Node.Status.Conditions[0].Status = "Unknown" }}},
		"a volume is held open":                   {changes: []change{exited(137), deleted}},
		"the Node is deleted":                     {changes: []change{ready, func(s *situation) { s.nodeIsGone = true }}},
	} {
		for evidence, c := range map[string]struct {
			change change
			want   []Verdict
		}{
			"nothing":                   {func(*situation) {}, []Verdict{Unknown, OfNode}},
			"a sibling that starts":     {sibling("b", justCreated), []Verdict{Unknown, OfNode}},
			"a sibling that just began": {sibling("b", justReady), []Verdict{Unknown, OfNode}},
			"a sibling that works":      {sibling("b", ready), []Verdict{Unknown, OfNode}},
			"a symptom":                 {listed(finding.PodsCrashing, finding.AreaOutcome, finding.Warning), []Verdict{Unknown, OfNode}},
			"a warning that lists it":   {listed("SomeFault", finding.AreaRuntime, finding.Warning), []Verdict{OfNode}},
		} {
			a := situationWith(append(slices.Clone(incident.changes), c.change)...).answer()
			if !slices.Contains(c.want, a.Verdict) && (evidence != "nothing" || !incident.needsEvidence) {
				t.Errorf("%s, with %s: the verdict is %s: %s", name, evidence, a.Verdict, a.Summary)
			}
		}
	}
}

func TestEachKindOfEvidenceOverrulesTheNext(t *testing.T) {
	undecided := func(s *situation) {
		listed(finding.PodStartFailing, finding.AreaOutcome, finding.Warning)(s)
		s.node.State.Findings[0].Undecided = true
	}
	explained := func(s *situation) {
		undecided(s)
		s.node.State.Findings[0].CausedBy = finding.DiskFull
		warning(finding.DiskFull)(s)
	}
	jammed := waiting("CreateContainerError", "attestation gate 7 is shut")
	ranForAnHour := pod(`"status": {"containerStatuses": [{"name": "main", "state": {"waiting": {"reason": "CreateContainerError",
		"message": "no users found"}}, "lastState": {"terminated": {"startedAt": "2026-03-04T11:00:00Z", "finishedAt": "2026-03-04T11:59:00Z"}}}]}`)
	ofStatefulSet := pod(`"metadata": {"ownerReferences": [{"kind": "StatefulSet", "name": "db", "controller": true}]}`)
	verdictCases{
		"state":                {[]change{wrongCommand, sibling("b", wrongCommand), listed("X", "runtime", "warning")}, OfNode, "fault X"},
		"a symptom's cause":    {[]change{jammed, explained}, OfNode, "fault DiskFull"},
		"the control":          {[]change{wrongCommand, sibling("b", wrongCommand), critical(finding.PodStartFailing)}, OfNode, "It is the node"},
		"a symptom alone":      {[]change{jammed, undecided}, Unknown, "PodStartFailing"},
		"it ran here before":   {[]change{jammed, ranForAnHour}, OfNode, "has run there before"},
		"but it fails there":   {[]change{jammed, ranForAnHour, sibling("b", jammed)}, OfPod, "securityContext"},
		"it works elsewhere":   {[]change{exited(1), sibling("b", ready)}, OfNode, "It is probably the node"},
		"with data of its own": {[]change{exited(1), ofStatefulSet, sibling("b", ready)}, Unknown, "own data"},
		"it is warming up":     {[]change{unready, justCreated, probeFails("statuscode: 503"), sibling("b", ready)}, Unknown, ""},
		"it fails everywhere":  {[]change{jammed, sibling("b", jammed)}, Unknown, "in the pod or in something that the nodes share"},
		"it dies everywhere":   {[]change{exited(255), sibling("b", exited(255))}, OfPod, "fail in the same way"},
		"a field of the spec":  {[]change{wrongCommand}, OfPod, "about the command in its spec"},
		"words alone":          {[]change{noSandbox}, Unknown, "kubectl nodewhy canary a"},
	}.run(t)
}

func TestTheAnswerSaysWhatHappenedAndWhatToType(t *testing.T) {
	limited := pod(`"spec": {"containers": [{"name": "main", "resources": {"limits": {"memory": "64Mi"}}}]}`)
	ofDeployment := pod(`"metadata": {"labels": {"pod-template-hash": "5d8f"},
		"ownerReferences": [{"kind": "ReplicaSet", "name": "front-5d8f", "controller": true}]}`)
	verdictCases{
		"a liveness kill": {[]change{exited(137), event("Unhealthy", "Liveness probe failed: statuscode: 500", time.Minute),
			probeFails("i/o timeout")}, OfPod, "kubelet killed its container main, because its liveness probe fails"},
		"an OOM kill": {[]change{crashed("OOMKilled", ""), limited, ofDeployment}, OfPod,
			"kubectl set resources deployment/front -n shop -c main --limits=memory=128Mi"},
		"an OOM kill of a bare pod": {[]change{crashed("OOMKilled", ""), limited}, OfPod, "resources.limits.memory to 128Mi"},
		"a pull":                    {[]change{waiting("ErrImagePull", "dial tcp: i/o timeout")}, Unknown, "crictl pull r.example/web"},
		"a crash":                   {[]change{exited(3), logged("no such table")}, OfPod, "log no such table"},
	}.run(t)
}

func TestWithoutTheNodesTheSchedulersMessageDecides(t *testing.T) {
	const selector = "2 node(s) didn't match Pod's node affinity/selector"
	verdictCases{
		"a selector":         {[]change{refused(selector)}, OfPod, "It is the pod"},
		"beside a taint":     {[]change{refused("1 node(s) had untolerated taint(s), " + selector)}, OfPod, "It is probably the pod"},
		"beside a cordon":    {[]change{refused("1 node(s) were unschedulable, " + selector)}, OfCluster, "cordoned"},
		"no room":            {[]change{refused("3 Insufficient memory")}, OfCluster, "free capacity"},
		"a port":             {[]change{refused("didn't have free ports for the requested pod ports")}, OfPod, "host ports"},
		"nothing but taints": {[]change{refused("3 node(s) had untolerated taint(s)")}, Unknown, "lacks a toleration"},
	}.run(t)
	got := forTenant([]string{"kubectl nodewhy canary a", "kubectl logs web -n shop -c main", "kubectl get pods -n shop2"}, "shop", false)
	want := []string{
		"kubectl logs web -n shop -c main",
		"ask an administrator to run kubectl nodewhy canary a", "ask an administrator to run kubectl get pods -n shop2",
	}
	if !slices.Equal(got, want) {
		t.Errorf("a tenant is told %q", got)
	}
}

func TestALogIsRedactedPrintableAndBounded(t *testing.T) {
	key := strings.Repeat("SECRET", 10)
	for log, want := range map[string]string{
		"\x1b[2Jcan't reach postgres://app:SECRET@db\r\npassword=SECRET\n":        "can't reach postgres",
		key + "\nSECRET==\n-----END RSA PRIVATE KEY-----\n":                       "[redacted]",
		"-----BEGIN PRIVATE KEY-----\nSECRET\n-----END PRIVATE KEY-----\nbad key": "bad key",
		key + "\n" + key: "[redacted]",
		strings.Repeat(strings.Repeat("x ", 5000)+"\n", 50) + "last": "last",
	} {
		lines := safeLines(log)
		got := strings.Join(lines, "")
		if !strings.Contains(got, want) || strings.Contains(got, "SECRET") || strings.Contains(got, "\x1b") ||
			len(got) > logLines*maxLogLineBytes {
			t.Errorf("got %q, want %q", lines, want)
		}
	}
}

func TestADeveloperWhoReadsNodesKeepsTheStepsThatNeedNoMore(t *testing.T) {
	got := forTenant([]string{"kubectl nodewhy logs a", "kubectl nodewhy node a"}, "shop", true)
	if want := []string{"kubectl nodewhy node a", "ask an administrator to run kubectl nodewhy logs a"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
