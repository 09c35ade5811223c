package deploy_test

import (
	"strings"
	"testing"
)

func TestRightsThatAreRootOnANodeComeOnlyWithTheirPolicy(t *testing.T) {
	for flag, isConfined := range map[string]bool{
		"--kube-version=1.30.0":               true,
		"--kube-version=1.29.9":               false,
		"--set=admissionPolicy.enabled=false": false,
	} {
		rendered := render(t, flag, `--set-json=roles.onCall=[{"kind": "Group", "name": "sre"}]`)
		if got := strings.Contains(rendered, "policyName: nodewhy-roles"); got != isConfined {
			t.Errorf("with %s, the roles have a policy: %t", flag, got)
		}
		roles := render(t, flag, "--show-only=templates/roles.yaml")
		for _, right := range []string{"pods/exec", "pods/ephemeralcontainers"} {
			rules := strings.Split(roles, "resources: ["+right+"]\n")[1:]
			if isGranted := len(rules) > 0; isGranted != isConfined {
				t.Errorf("with %s, the roles have %s: %t", flag, right, isGranted)
			}
			for _, rule := range rules {
				if verbs, _, _ := strings.Cut(rule, "\n"); !strings.Contains(verbs, "nodewhy-confined") {
					t.Errorf("with %s, the policy does not apply to a holder of %s: %s", flag, right, verbs)
				}
			}
		}
	}
}

func TestReachMayUseTheImageThatTheAgentRuns(t *testing.T) {
	rendered := render(t, "--show-only=templates/roles-policy.yaml", "--set=global.imageRegistry=mirror.example:5000")
	if want := `expression: "\"mirror.example:5000/nodewhy\""`; !strings.Contains(rendered, want) {
		t.Errorf("no %s in:\n%s", want, rendered)
	}
}
