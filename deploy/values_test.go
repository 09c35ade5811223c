package deploy_test

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"github.com/nodewhy/nodewhy/internal/testkit"
)

// everyObject turns on all that the chart can make.
var everyObject = []string{
	"--set=remediation.enabled=true,podMonitor.enabled=true,prometheusRule.enabled=true,dashboard.enabled=true,config.version=1",
	`--set-json=roles={"onCall": [{"kind": "Group", "name": "sre"}],
		"developers": [{"namespace": "shop", "subjects": [{"kind": "Group", "name": "shop"}]}]}`,
}

type metadata struct {
	Name, Namespace     string
	Labels, Annotations map[string]string
}

type reference struct{ Kind, Name, Namespace string }

// object has the fields that these tests read, from objects of any kind.
type object struct {
	Kind     string
	Metadata metadata
	RoleRef  reference `yaml:"roleRef"`
	Subjects []reference
	Spec     struct {
		Selector struct {
			MatchLabels map[string]string `yaml:"matchLabels"`
		}
		Template *struct {
			Metadata metadata
			Spec     struct {
				Account     string      `yaml:"serviceAccountName"`
				PullSecrets []reference `yaml:"imagePullSecrets"`
				Containers  []struct{ Image string }
			}
		}
		PolicyName string `yaml:"policyName"`
		Groups     []struct {
			Rules []struct {
				Alert, Record       string
				Labels, Annotations map[string]string
			}
		}
	}
}

func (o object) String() string { return o.Kind + " " + o.Metadata.Name }

func parseObjects(t *testing.T, rendered string) (objects []object) {
	t.Helper()
	for _, document := range regexp.MustCompile(`(?m)^---\n`).Split(rendered, -1) {
		var o object
		if err := yaml.Unmarshal([]byte(document), &o); err != nil {
			t.Fatalf("%v, in:\n%s", err, document)
		}
		if o.Kind != "" {
			objects = append(objects, o)
		}
	}
	return objects
}

func renderAll(t *testing.T, args ...string) []object {
	t.Helper()
	return parseObjects(t, render(t, slices.Concat(everyObject, args)...))
}

func find(t *testing.T, objects []object, kind, name string) object {
	t.Helper()
	i := slices.IndexFunc(objects, func(o object) bool { return o.Kind == kind && o.Metadata.Name == name })
	if i < 0 {
		t.Fatalf("no %s %s among %v", kind, name, objects)
	}
	return objects[i]
}

func TestNamesAndSelectorsAreThoseOfTheReleasedChart(t *testing.T) {
	for _, release := range []string{"nodewhy", "watch", strings.Repeat("a", 53)} {
		template := func(chart string) []object {
			helm := exec.CommandContext(t.Context(), testkit.Program(t, "helm"), "template", release, chart, "-n", "ops", "--kube-version=1.34.0")
			return parseObjects(t, testkit.Output(t, helm))
		}
		now := template(chart)
		for _, old := range template(releasedChart) {
			if diff := cmp.Diff(old.Spec.Selector, find(t, now, old.Kind, old.Metadata.Name).Spec.Selector); diff != "" {
				t.Errorf("the selector of %s changed:\n%s", old, diff)
			}
		}
	}
}

const releasedChart = "../e2e/testdata/released-chart"

// `helm upgrade --reuse-values` renders the new templates with the old chart's defaults.
func TestTheReleasedValuesAloneGiveEveryObject(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(chart)); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(dir+"/values.yaml", []byte(testkit.Read(t, releasedChart+"/values.yaml")), 0o600); err != nil {
		t.Fatal(err)
	}
	helm := helmTemplate(t, everyObject...)
	helm.Args[slices.Index(helm.Args, chart)] = dir
	if got, want := fmt.Sprint(parseObjects(t, testkit.Output(t, helm))), fmt.Sprint(renderAll(t)); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestEverythingFollowsOverriddenNames(t *testing.T) {
	args := []string{"--set=fullnameOverride=doctor,namespaceOverride=ops,serviceAccount.name=medic"}
	objects := renderAll(t, args...)
	for _, o := range objects {
		if !strings.HasPrefix(o.Metadata.Name, "doctor") && o.String() != "ServiceAccount medic" {
			t.Errorf("%s keeps its name", o)
		}
		if o.Metadata.Namespace == "kube-system" && o.Metadata.Name != "doctor-witness" {
			t.Errorf("%s stays in the release's namespace", o)
		}
		if o.RoleRef.Name != "" {
			find(t, objects, o.RoleRef.Kind, o.RoleRef.Name)
		}
		if o.Spec.PolicyName != "" {
			find(t, objects, "ValidatingAdmissionPolicy", o.Spec.PolicyName)
		}
		if pod := o.Spec.Template; pod != nil && pod.Spec.Account != "" {
			o.Subjects = append(o.Subjects, reference{"ServiceAccount", pod.Spec.Account, o.Metadata.Namespace})
		}
		for _, subject := range o.Subjects {
			if subject.Kind == "ServiceAccount" && find(t, objects, subject.Kind, subject.Name).Metadata.Namespace != subject.Namespace {
				t.Errorf("%s looks for %v in the wrong namespace", o, subject)
			}
		}
	}
	if !strings.Contains(render(t, args...), "== 'system:serviceaccount:ops:medic'") {
		t.Error("the admission policy does not confine the agent's account")
	}

	// The command line finds agents by these labels.
	renamed := renderAll(t, "--set=nameOverride=doctor")
	if diff := cmp.Diff(find(t, renderAll(t), "DaemonSet", "nodewhy").Spec, find(t, renamed, "DaemonSet", "nodewhy-doctor").Spec,
		cmp.FilterPath(func(p cmp.Path) bool { return p.Last().String() == ".Account" }, cmp.Ignore())); diff != "" {
		t.Errorf("nameOverride changes the agent's pods:\n%s", diff)
	}
}

func TestCommonMetadataIsEverywhereButInSelectors(t *testing.T) {
	objects := renderAll(t, "--namespace=ops", "--set=image.tag=v9",
		`--set=commonLabels.team=a,commonLabels.app\.kubernetes\.io/name=other,commonAnnotations.owner=b`)
	for _, o := range objects {
		all := []metadata{o.Metadata}
		if o.Spec.Template != nil {
			all = append(all, o.Spec.Template.Metadata)
		}
		for _, m := range all {
			if m.Labels["team"] != "a" || m.Annotations["owner"] != "b" || m.Labels["app.kubernetes.io/version"] != "v9" ||
				!strings.HasPrefix(m.Labels["app.kubernetes.io/name"], "nodewhy") {
				t.Errorf("%s has %+v", o, m)
			}
		}
		if selector := o.Spec.Selector.MatchLabels; selector["team"]+selector["app.kubernetes.io/version"] != "" {
			t.Errorf("%s selects by %v", o, selector)
		}
	}
}

func TestOwnAccountAndRoles(t *testing.T) {
	objects := renderAll(t, "--set=rbac.create=false,serviceAccount.create=false,serviceAccount.name=mine")
	for _, o := range objects {
		if strings.Contains(o.Kind, "Role") || o.Kind == "Job" || o.String() == "ServiceAccount mine" {
			t.Errorf("it creates %s", o)
		}
	}
	if account := find(t, objects, "DaemonSet", "nodewhy").Spec.Template.Spec.Account; account != "mine" {
		t.Errorf("the agent runs as %s", account)
	}
}

func TestAParentChartsGlobalsReachEveryPod(t *testing.T) {
	parent := t.TempDir()
	if err := os.CopyFS(parent, fstest.MapFS{
		"Chart.yaml": {Data: []byte("{apiVersion: v2, name: parent, version: 1.0.0, dependencies: [{name: nodewhy, version: '*'}]}")},
		"values.yaml": {Data: []byte(`{global: {imageRegistry: mirror.test, imagePullSecrets: [a, {name: b}], other: 1},
			nodewhy: {image: {repository: registry.test/ops/nodewhy, tag: v1}, imagePullSecrets: [{name: a}], remediation: {enabled: true}}}`)},
	}); err != nil {
		t.Fatal(err)
	}
	if err := os.CopyFS(parent+"/charts/nodewhy", os.DirFS(chart)); err != nil {
		t.Fatal(err)
	}
	var pods []string
	for _, o := range parseObjects(t, testkit.Output(t, exec.CommandContext(t.Context(), testkit.Program(t, "helm"), "template", parent))) {
		if pod := o.Spec.Template; pod != nil {
			pods = append(pods, fmt.Sprint(pod.Spec.Containers, pod.Spec.PullSecrets))
		}
	}
	if want := slices.Repeat([]string{"[{mirror.test/ops/nodewhy:v1}] [{ a } { b }]"}, 4); !slices.Equal(pods, want) {
		t.Errorf("the agent, witness, confirmer and hook have %q", pods)
	}
}

func TestValuesReachTheirField(t *testing.T) {
	const agent, witness = "--show-only=templates/daemonset.yaml", "--show-only=templates/witness.yaml"
	for _, c := range []struct {
		template, values string
		want, not        []string
	}{
		{agent, `{image: {registry: "mirror.test:5000", tag: v1}, updateStrategy: {rollingUpdate: {maxUnavailable: 3}},
			minReadySeconds: 30, revisionHistoryLimit: 0, daemonsetAnnotations: {a: b}, extraEnvFrom: [{secretRef: {name: proxy}}],
			extraVolumes: [{name: ca, emptyDir: {}}], extraVolumeMounts: [{name: ca, mountPath: /ca}], extraInitContainers: [{name: first}],
			podSecurityContext: {fsGroup: 7}, securityContext: {seLinuxOptions: {type: spc_t}, readOnlyRootFilesystem: false},
			dnsConfig: {searches: [lab.test]}, hostAliases: [{ip: 192.0.2.1}]}`,
			[]string{
				`"mirror.test:5000/nodewhy:v1"`, "maxUnavailable: 3", "minReadySeconds: 30", "revisionHistoryLimit: 0", "\n  annotations:\n    a: b",
				"\n          envFrom:\n          - secretRef:", "\n        - emptyDir: {}", "\n            - mountPath: /ca",
				"\n      initContainers:\n      - name: first", "\n      securityContext:\n        fsGroup: 7", "type: spc_t",
				"privileged: true", "readOnlyRootFilesystem: false", "\n      dnsConfig:", "\n      hostAliases:",
			}, nil},
		{agent, `{updateStrategy: {type: OnDelete}}`, []string{"type: OnDelete"}, []string{"rollingUpdate"}},
		{agent, `{maxUnavailable: 2}`, []string{"maxUnavailable: 2\n"}, nil},
		{witness, `{witness: {resources: {limits: {memory: 64Mi}}, priorityClassName: low, tolerations: [{key: gpu, operator: Exists}],
			nodeSelector: {pool: a}, affinity: {podAffinity: {}}, podLabels: {b: c}, podAnnotations: {d: e}, updateStrategy: {type: OnDelete},
			networkPolicy: {enabled: false}}}`,
			[]string{
				"cpu: 200m\n              memory: 64Mi", "priorityClassName: low", "key: gpu", "kubernetes.io/os: linux\n        pool: a",
				"podAffinity", "b: c", "d: e", "type: OnDelete",
			}, []string{"kind: PriorityClass", "kind: NetworkPolicy", "effect: NoSchedule"}},
		{"--show-only=templates/serviceaccount.yaml", `{serviceAccount: {labels: {a: b}, annotations: {c: d}}}`,
			[]string{"a: b", "annotations:\n    c: d"}, nil},
		{"--show-only=templates/extra.yaml", `{extraManifests: [{kind: A, name: "{{ .Release.Name }}"}, "kind: B"]}`,
			[]string{"kind: A\nname: 'nodewhy'", "kind: B"}, nil},
		{"--show-only=templates/monitoring.yaml", `{podMonitor: {enabled: true, namespace: a}, prometheusRule: {enabled: true, namespace: b}}`,
			[]string{"namespace: a\n", "namespace: b\n", `matchNames: ["kube-system"]`}, nil},
	} {
		checkMentions(t, render(t, c.template, valuesFlag(t, c.values)), c.want, c.not)
	}
}

func valuesFlag(t *testing.T, values string) string {
	t.Helper()
	path := t.TempDir() + "/values.yaml"
	if err := os.WriteFile(path, []byte(values), 0o600); err != nil {
		t.Fatal(err)
	}
	return "--values=" + path
}

func TestTheREADMEsExampleChangesAlerts(t *testing.T) {
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(testkit.Read(t, chart+"/README.md"))[1]
	want := map[string]map[string]string{}
	for _, a := range alerts(t) {
		want[a.Alert] = map[string]string{"severity": a.Labels.Severity, "team": "platform"}
	}
	delete(want, "NodewhyChecksUnknown")
	want["NodewhyPacketLoss"]["severity"] = "critical"

	got := map[string]map[string]string{}
	rendered := render(t, valuesFlag(t, example), "--set=prometheusRule.alertAnnotations.a=all,prometheusRule.alerts.NodewhyPacketLoss.annotations.a=one")
	for _, group := range find(t, parseObjects(t, rendered), "PrometheusRule", "nodewhy").Spec.Groups {
		for _, rule := range group.Rules {
			if rule.Record != "" && rule.Labels == nil {
				continue
			}
			got[rule.Alert] = rule.Labels
			if a := rule.Annotations; a["summary"] == "" || a["a"] != map[bool]string{true: "one", false: "all"}[rule.Alert == "NodewhyPacketLoss"] {
				t.Errorf("%s has the annotations %v", rule.Alert, a)
			}
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the alerts' labels differ:\n%s", diff)
	}
}

// The README's table is made from values.yaml, so it is complete only if that has every value that the schema takes.
func TestEveryValueIsInValuesYAML(t *testing.T) {
	type schema struct{ Properties map[string]schema }
	var walk func(path string, s schema, values map[string]any)
	walk = func(path string, s schema, values map[string]any) {
		for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
			value, has := values[name]
			// A parent chart's dependency condition sets "enabled".
			if !has && path+name != "enabled" {
				t.Errorf("values.yaml lacks %s%s", path, name)
			}
			if inner, _ := value.(map[string]any); len(inner) > 0 {
				walk(path+name+".", s.Properties[name], inner)
			}
		}
	}
	walk("", decode[schema](t, chart+"/values.schema.json"), decode[map[string]any](t, chart+"/values.yaml"))
}
