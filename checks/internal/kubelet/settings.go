package kubelet

import (
	"cmp"
	"fmt"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/daemon"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// settingChange is a new value for one of kubelet's settings. name is the key in the mapping, for a setting that is one.
type settingChange struct{ flag, key, name, from, to string }

// steps edits the file that has the setting, where that is known and nothing else generates it, and restarts kubelet.
func (c settingChange) steps(k daemon.Kubelet) remedy.Steps {
	files, label := paths(k.ConfigFiles), c.key
	if flag, isFlag := xslices.Find(k.Flags, func(flag facts.Flag) bool { return flag.Name == c.flag }); isFlag {
		files, label = []string{flag.File}, c.flag
	}
	where := k.Setting(c.flag, c.key)
	if c.name != "" {
		where = c.name + " of " + where
	}
	change := remedy.Steps{remedy.Advise("Set %s to %s.", where, c.to)}
	isGenerated := k.Distribution.Advice.Setting != "" || k.Distribution.Tools.ImmutableHost || k.Embedded
	if len(files) == 1 && files[0] != "" && !isGenerated {
		script := fmt.Sprintf(`s/(%s[^0-9]{1,4})%s/\1%s/`, cmp.Or(c.name, label), remedy.Literal(c.from), c.to)
		change = remedy.Steps{remedy.Run("sed -i -E %s %s", script, files[0]).Note("also change whatever writes this file")}
		if len(k.ConfigFiles) != 1 || files[0] != k.ConfigFiles[0].Path {
			change = append(change, remedy.Run("systemctl daemon-reload"))
		}
	}
	return append(change, remedy.Restart(remedy.Kubelet))
}

// knowsSettings is false where kubelet may have a setting that was not found.
func knowsSettings(k daemon.Kubelet) bool { return k.SettingsKnown && !k.Assumed && !k.ConfigChanged }

// refs names the pods that have a name.
func refs(pods []facts.LedgerPod) []finding.PodRef {
	return xslices.Map(xslices.Filter(pods, func(pod facts.LedgerPod) bool { return pod.Name != "" }), facts.LedgerPod.Ref)
}

// hurting adds to a finding the pods that it hurts. what says how, as in "wait for it".
func hurting(f finding.Finding, pods []facts.LedgerPod, what string) finding.Finding {
	const named = 5
	if f.Pods = refs(pods); len(f.Pods) > 0 {
		f.Evidence = append(f.Evidence, fmt.Sprintf("pods that %s: %d, such as %s",
			what, len(f.Pods), xslices.Join(f.Pods[:min(len(f.Pods), named)])))
	}
	return f
}

func listPods(s *facts.Snapshot) finding.Step {
	return remedy.Run("kubectl get pods -A -o wide --field-selector %s", "spec.nodeName="+s.NodeName)
}
