package deploy_test

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/nodewhy/nodewhy/agent/witness"
	"github.com/nodewhy/nodewhy/internal/testkit"
)

const (
	chart     = "helm/nodewhy"
	generated = "# Generated from deploy/helm/nodewhy by `make generate`. Do not edit.\n"
)

func helmTemplate(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	args = append([]string{"template", "nodewhy", chart, "--namespace=kube-system", "--kube-version=1.34.0"}, args...)
	return exec.CommandContext(t.Context(), testkit.Program(t, "helm"), args...)
}

// render drops what differs between versions of Helm: blank lines and source comments.
func render(t *testing.T, args ...string) string {
	t.Helper()
	rendered := testkit.Output(t, helmTemplate(t, args...))
	return strings.TrimSpace(regexp.MustCompile(`(?m)^(# Source: .*)?\n`).ReplaceAllString(rendered, "")) + "\n"
}

// The manifest has no roles for people. On a cluster that refuses its admission policies, they would be root on every node.
func TestGeneratedManifest(t *testing.T) {
	testkit.Generated(t, "kubernetes/nodewhy.yaml", generated+render(t, "--no-hooks", "--set=roles.create=false"))
}

// Helm can read only what is inside the chart.
func TestGeneratedChartFiles(t *testing.T) {
	testkit.GeneratedDir(t, chart+"/files", map[string]string{
		"rules.yaml":     "# Copied from deploy/prometheus by `make generate`. Do not edit.\n" + testkit.Read(t, "prometheus/rules.yaml"),
		"dashboard.json": testkit.Read(t, "grafana/nodewhy.json"),
	})
}

func TestGeneratedPrometheusRule(t *testing.T) {
	testkit.Generated(t, "prometheus/prometheus-rule.yaml",
		generated+render(t, "--set=prometheusRule.enabled=true", "--show-only=templates/monitoring.yaml"))
}

func TestGeneratedPodMonitor(t *testing.T) {
	testkit.Generated(t, "prometheus/pod-monitor.yaml",
		generated+render(t, "--set=podMonitor.enabled=true", "--show-only=templates/monitoring.yaml"))
}

func TestGeneratedConfirmer(t *testing.T) {
	testkit.Generated(t, "remediation/confirm.yaml",
		generated+strings.TrimPrefix(render(t, "--set=remediation.enabled=true", "--show-only=templates/confirm.yaml"), "---\n"))
}

// The YAML parser refuses a key that appears twice.
func TestEndpointFieldsMergeWithOurs(t *testing.T) {
	rendered := render(t, "--show-only=templates/monitoring.yaml", "--set=podMonitor.enabled=true",
		`--set-json=podMonitor.endpoint={"interval": "1m", "port": "metrics", "relabelings": [{"targetLabel": "team", "replacement": "a"}]}`)
	var monitor struct {
		Spec struct {
			Endpoints []struct {
				Interval    string
				Relabelings []struct {
					TargetLabel string `yaml:"targetLabel"`
				}
			} `yaml:"podMetricsEndpoints"`
		}
	}
	if err := yaml.Unmarshal([]byte(rendered), &monitor); err != nil {
		t.Fatal(err)
	}
	if got, want := fmt.Sprint(monitor.Spec.Endpoints), "[{1m [{team} {job} {node} {}]}]"; got != want {
		t.Errorf("the endpoints are %s, want %s", got, want)
	}
}

// The table is each "# --" comment of values.yaml, with the key below it.
func TestGeneratedValuesTable(t *testing.T) {
	var values yaml.Node
	if err := yaml.Unmarshal([]byte(testkit.Read(t, chart+"/values.yaml")), &values); err != nil {
		t.Fatal(err)
	}
	table := "| Value | Default | Meaning |\n|---|---|---|\n"
	var walk func(prefix string, mapping *yaml.Node)
	walk = func(prefix string, mapping *yaml.Node) {
		for pair := range slices.Chunk(mapping.Content, 2) {
			name, value := prefix+pair[0].Value, pair[1]
			meaning, documented := strings.CutPrefix(pair[0].HeadComment, "# -- ")
			if !documented {
				if value.Kind != yaml.MappingNode {
					t.Errorf("%s has no comment", name)
				}
				walk(name+".", value)
				continue
			}
			value.Style |= yaml.FlowStyle
			text, err := yaml.Marshal(value)
			if err != nil {
				t.Fatal(err)
			}
			table += fmt.Sprintf("| `%s` | `%s` | %s |\n", name, strings.TrimSpace(string(text)), meaning)
		}
	}
	walk("", values.Content[0])
	testkit.GeneratedSection(t, "../docs/install.md", table)
}

func TestChartOptions(t *testing.T) {
	const digest = "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	for name, c := range map[string]struct{ args, want, not []string }{
		"defaults need no operator": {
			want: []string{"kind: ValidatingAdmissionPolicy\n", "helm.sh/hook: post-delete"},
			not:  []string{"monitoring.coreos.com", "kind: ConfigMap", "kind: ResourceQuota", "openshift"},
		},
		"metrics only can write nothing": {
			args: []string{"--set=conditions=false,roles.create=false", "--no-hooks"},
			want: []string{"- --conditions=false"},
			not:  []string{"patch", "create", "ValidatingAdmissionPolicy"},
		},
		"the witness can be turned off, with the rights that it needs": {
			args: []string{"--set=witness.enabled=false,roles.create=false"},
			not:  []string{"witness", "endpointslices", "leases"},
		},
		"the witness is on after an upgrade that reuses old values": {
			args: []string{"--set=witness=null", "--show-only=templates/witness.yaml"},
			want: []string{"automountServiceAccountToken: false", "runAsNonRoot: true", "preemptionPolicy: Never", "maxUnavailable: 100%"},
			not:  []string{"hostNetwork", "hostPID", "privileged"},
		},
		"the witness's ports are the program's": {
			want: []string{
				fmt.Sprintf("{name: echo, port: %d,", witness.Port), fmt.Sprintf("{port: %d, protocol: TCP}", witness.Port),
				fmt.Sprintf("{port: %d, protocol: UDP}", witness.Port), fmt.Sprintf("{port: %d, protocol: UDP}", witness.ClosedPort),
			},
		},
		"an old cluster gets no policy": {
			args: []string{"--kube-version=v1.29.9-eks-1"},
			not:  []string{"ValidatingAdmissionPolicy"},
		},
		"the policy follows the account": {
			args: []string{"--namespace=ops"},
			want: []string{"system:serviceaccount:ops:nodewhy'"},
		},
		"a changed config restarts the agents": {
			args: []string{"--set=config.a.b=c"},
			want: []string{"--config=/etc/nodewhy/config/config.yaml", "checksum/config:", "config.yaml: |\n    a:\n      b: c\n"},
		},
		"scripts lie beside the config, as the kernel can run them": {
			args: []string{"--set=config.a=b", `--set-json=scriptFiles={"ntp.sh": "\ufeff#!/bin/sh\r\nexit 1\r\n"}`},
			want: []string{`"ntp.sh": "#!/bin/sh\nexit 1\n"`, "defaultMode: 0755", "checksum/scripts:"},
		},
		"the API address reaches agent and hook": {
			args: []string{"--set=apiServer=https://api.test:6443"},
			want: []string{`"--api-server=https://api.test:6443"`, `"--server=https://api.test:6443"`},
		},
		"the hook cleans up after its own release": {
			want: []string{`- "--release=nodewhy"`},
		},
		"another port, with TLS": {
			args: []string{"--set=web.port=9999,web.configSecret=tls"},
			want: []string{"--web.listen-address=:9999", "--web.config.file=", `secretName: "tls"`},
			not:  []string{"20260"},
		},
		"a digest replaces the tag": {
			args: []string{"--set=image.repository=registry.test/n,image.tag=v1,image.digest=" + digest},
			want: []string{`image: "registry.test/n@` + digest},
			not:  []string{"registry.test/n:v1"},
		},
		"labels can't break the selector": {
			args: []string{`--set=podLabels.team=a,podLabels.app\.kubernetes\.io/name=other`},
			want: []string{"team: a"},
			not:  []string{"name: other"},
		},
		"monitoring": {
			args: []string{"--set=prometheusRule.enabled=true,prometheusRule.docsURL=https://wiki.test/n/,dashboard.enabled=true,podMonitor.enabled=true,podMonitor.endpoint.scheme=https"},
			want: []string{"runbook_url: https://wiki.test/n/reasons/{{", `grafana_dashboard: "1"`, `\"uid\":\"nodewhy\"`, "      scheme: https"},
			not:  []string{docsURL},
		},
		"OpenShift gets an SCC, for the agent and the hook": {
			args: []string{"--set=roles.create=false", "--api-versions=security.openshift.io/v1"},
			want: []string{"verbs: [use]\n---\napiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRoleBinding\nmetadata:\n  name: nodewhy\n",
				"verbs: [use]\n---\napiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRoleBinding\nmetadata:\n  name: nodewhy-cleanup\n"},
		},
		"Argo CD gets no hook": {
			args: []string{"--api-versions=argoproj.io/v1alpha1/Application"},
			want: []string{"kind: DaemonSet"},
			not:  []string{"helm.sh/hook"},
		},
		"a namespace of its own gets a quota for the priority class": {
			args: []string{"--namespace=ops"},
			want: []string{"kind: ResourceQuota", "values: [system-node-critical]"},
		},
		"an ordinary priority class needs none": {
			args: []string{"--namespace=ops", "--set=priorityClassName=high"},
			not:  []string{"kind: ResourceQuota"},
		},
		"a host whose root is not shared": {
			args: []string{"--set=mountPropagation=None"},
			want: []string{"mountPropagation: None"},
			not:  []string{"HostToContainer"},
		},
		"the user's affinity leaves out Fargate too": {
			args: []string{`--set-json=affinity={"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [
				{"matchExpressions": [{"key": "pool", "operator": "Exists"}]}]}}}`},
			want: []string{"- key: pool\n                operator: Exists\n              - key: eks.amazonaws.com/compute-type\n"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			rendered := render(t, c.args...)
			for _, want := range c.want {
				if !strings.Contains(rendered, want) {
					t.Errorf("no %q in:\n%s", want, rendered)
				}
			}
			for _, not := range c.not {
				if strings.Contains(rendered, not) {
					t.Errorf("%q in:\n%s", not, rendered)
				}
			}
		})
	}
}

func TestSchemaRefusesMistakes(t *testing.T) {
	for set, key := range map[string]string{
		"condition=false": "condition", "podMonitor.enable=true": "enable", "web.port=70000": "port", "apiServer=api.test:6443": "apiServer",
	} {
		if out, err := helmTemplate(t, "--set="+set).CombinedOutput(); err == nil || !strings.Contains(string(out), key) {
			t.Errorf("--set=%s: %v, %s; want a refusal that names %s", set, err, out, key)
		}
	}
}

func TestChartLints(t *testing.T) {
	testkit.Output(t, exec.CommandContext(t.Context(), testkit.Program(t, "helm"), "lint", "--strict", "--kube-version=1.34.0", chart))
}
