package finding

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodewhy/nodewhy/checks/xslices"
)

// The agent writes findings into the messages of conditions and Events, and the cluster
// commands read them back. This file is the only place that knows that format.

const (
	// MaxMessageBytes is the API's limit for an Event's message. Conditions keep to it too.
	MaxMessageBytes = 1024
	// ClearedSuffix follows a reason in the Event that announces its end.
	ClearedSuffix = "Cleared"

	sinceLead  = " Since: "
	fixLead    = " Fix: "
	othersLead = " Also found: "
)

// Describe writes a finding as one line, for a condition or an Event. Half a
// command is dangerous to copy, so a fix that does not fit is left out.
func Describe(f Finding) string {
	const maxProblemBytes = 640
	problem := Printable(f.Message, maxProblemBytes)
	// A condition's transition time is later by the hold time, and stays when one fault follows another.
	if !f.Since.IsZero() {
		problem += sinceLead + f.Since.UTC().Format(time.RFC3339) + "."
	}
	fix := Printable(strings.NewReplacer(".\n", ". ", ":\n", ": ", "\n", "; ").Replace(f.Fix), 2*MaxMessageBytes)
	if whole := problem + fixLead + fix; fix != "" && len(whole) <= MaxMessageBytes {
		return whole
	}
	return problem + fixLead + "see `nodewhy reasons " + string(f.Reason) + "`."
}

// ParseDescription splits what Describe wrote.
func ParseDescription(description string) (message, fix string) {
	message, fix, _ = strings.Cut(description, fixLead)
	message, _ = cutSince(message)
	return message, fix
}

// DescribedSince returns when the fault that Describe wrote began, or zero if it does not say.
func DescribedSince(description string) time.Time {
	problem, _, _ := strings.Cut(description, fixLead)
	_, since := cutSince(problem)
	return since
}

func cutSince(problem string) (message string, since time.Time) {
	if start := strings.LastIndex(problem, sinceLead); start >= 0 {
		if since, err := time.Parse(sinceLead+time.RFC3339+".", problem[start:]); err == nil {
			return problem[:start], since
		}
	}
	return problem, time.Time{}
}

// Other is a root cause that no Node condition has as its reason.
type Other struct {
	Reason   Code
	Severity Severity
}

// AppendOthers names other root causes at the end of the message of a condition that is not True.
func AppendOthers(message string, others []Other) string {
	if len(others) == 0 {
		return message
	}
	names := xslices.Map(others, func(other Other) string { return fmt.Sprintf("%s (%s)", other.Reason, other.Severity) })
	slices.Sort(names)
	list := Printable(othersLead+strings.Join(names, ", "), MaxMessageBytes*3/4)
	return Printable(strings.TrimSuffix(message, "."), MaxMessageBytes-len(list)-len(".")) + "." + list
}

// CutOthers splits what AppendOthers wrote. The message of a True condition is never split, since it quotes the host's text.
func CutOthers(status ConditionStatus, message string) (own string, others []Other) {
	start := strings.LastIndex(message, othersLead)
	if start < 0 || status == ConditionTrue {
		return message, nil
	}
	for entry := range strings.SplitSeq(message[start+len(othersLead):], ", ") {
		for _, severity := range []Severity{Critical, Warning} {
			if reason, found := strings.CutSuffix(entry, " ("+string(severity)+")"); found {
				others = append(others, Other{Code(reason), severity})
			}
		}
	}
	return message[:start], others
}
