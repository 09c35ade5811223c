package runbook

import (
	"strings"
	"testing"

	"github.com/nodewhy/nodewhy/checks"
)

func TestLookupAnswersWhatPeopleType(t *testing.T) {
	runbooks := All(checks.Default())
	for typed, wants := range map[string][]string{
		"NotReady":                    {"NotReady (symptom)", "kubectl nodewhy node NODE --since", "KubeletDown"},
		"not ready":                   {"NotReady (symptom)"},
		"NotReady,SchedulingDisabled": {"NotReady (symptom)"},
		"KubeNodeNotReady":            {"NotReady (symptom)"},
		"containercreating":           {"ContainerCreating (symptom)", "kubectl nodewhy pod POD", "IPAMExhausted"},
		"Init:0/1":                    {"ContainerCreating (symptom)"},
		"Init:CrashLoopBackOff":       {"CrashLoopBackOff (symptom)", "PodsCrashing"},
		"CrashLoopBakOf":              {"CrashLoopBackOff (symptom)"},
		"ErrImagePull":                {"ImagePullBackOff (symptom)", "ImagePullFailing"},
		"oom-killed":                  {"OOMKilled (symptom)", "MemoryExhausted"},
		"DiskPressure":                {"Evicted (symptom)", "NodeUnderPressure"},
		"terminatng":                  {"Terminating (symptom)", "PodTeardownBlocked"},
		"PENDING":                     {"Pending (symptom)"},
		"pvcs":                        {"PVC (symptom)", "VolumeMountBlocked"},
		"dns":                         {"DNS (symptom)", "kubectl nodewhy reach", "ClusterDNSFailing"},
		"cnifault":                    {"CNIFault (condition)"},
		"NodewhyPacketLos":            {"NodewhyPacketLoss (alert)"},
		"ipamleak":                    {"IPAMLeak\n", "Start here"},
		"RuntimeDwon":                 {"RuntimeDown\n"},
		"runtimedowncleared":          {"RuntimeDown\n"},
		"ipam":                        {"ipam (search)", "IPAMExhausted", "IPAMLeak"},
		"no space left on device":     {"DiskFull", "InotifyExhausted"},
	} {
		answer, err := Lookup(runbooks, typed)
		if err != nil {
			t.Errorf("%s: %v", typed, err)
			continue
		}
		for _, want := range wants {
			if !strings.Contains(answer.Text(), want) {
				t.Errorf("%s: no %q in:\n%s", typed, want, answer.Text())
			}
		}
	}
}

func TestLookupDoesNotGuess(t *testing.T) {
	runbooks := All(checks.Default())
	for typed, want := range map[string]string{
		"Nonsense": "lists the reasons", "": "lists the reasons", "?!": "lists the reasons", "dnx": "lists the reasons",
		"RuntimeDong": "did you mean RuntimeDown or RuntimeHung",
	} {
		if _, err := Lookup(runbooks, typed); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", typed, err, want)
		}
	}
}

func TestEveryNameLeadsToOneAnswer(t *testing.T) {
	titles := map[string]string{}
	for _, e := range indexOf(All(checks.Default())) {
		if other, isTaken := titles[e.key]; isTaken {
			t.Errorf("%q is a name of both %s and %s", e.key, other, e.title)
		}
		titles[e.key] = e.title
	}
}
