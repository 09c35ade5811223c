package podtext

import (
	"slices"
	"strings"
)

// mask overwrites a name. No wording contains it.
const mask = '#'

// nameLabels are the words, in lower case, that come just before a name that a pod's owner chose.
var nameLabels = []string{
	"pod", "pods", "podname", "k8s_pod_name", "namespace", "podnamespace", "k8s_pod_namespace", "object",
	"container", "containername", "volume", "volumename", "volumemount", "secret", "secrets", "configmap", "configmaps",
	"handler", "runtimehandler", "runtimeclass", "runtimeclass.node.k8s.io",
}

// nameDirs are the elements of a path, or of an object's reference, that come just before such a name.
var nameDirs = []string{"pod", "namespaces", "secrets", "configmaps", "volume-subpaths"}

// Nameless is Read(text).Nameless(), for a caller that needs nothing else.
func Nameless(text string) string { return collapseMasks(maskNames(withoutContainerDump(text))) }

// maskNames overwrites each name with as many masks. It goes by where a word stands and never by what
// the word is, because a pod can be named after any word of an error.
func maskNames(text string) string {
	masked := []byte(text)
	var previous word
	for w := nextWord(text, 0); w.start < len(text); previous, w = w, nextWord(text, w.end) {
		if isName(text, previous, w) {
			fill(masked[w.start:w.end])
		} else if strings.Contains(w.text, "/") {
			maskInPath(masked[w.start:w.end], w.text)
		}
	}
	maskImage(masked, text)
	return string(masked)
}

// word is a run of the characters that names and paths are made of.
type word struct {
	text       string
	start, end int
}

func nextWord(text string, from int) word {
	isInWord := func(b byte) bool {
		return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '-' <= b && b <= '9' || b == '_' || b == '~'
	}
	for from < len(text) && !isInWord(text[from]) {
		from++
	}
	end := from
	for end < len(text) && isInWord(text[end]) {
		end++
	}
	return word{text[from:end], from, end}
}

func isName(text string, previous, w word) bool {
	gap, after := text[previous.end:w.start], text[w.end:]
	// Most words follow a space and have no underscore or slash, and no rule below takes one of those for a name.
	if gap == " " && strings.IndexByte(w.text, '_') < 0 && strings.IndexByte(w.text, '/') < 0 {
		return false
	}
	if w.text[0] == '/' || strings.ContainsFunc(w.text, func(r rune) bool { return 'A' <= r && r <= 'Z' }) {
		return false
	}
	first, _, hasSlash := strings.Cut(w.text, "/")
	underscores := strings.Count(w.text, "_")
	isPair := underscores > 0 || hasSlash && !strings.Contains(first, ".")
	sign := strings.Trim(gap, `\"'`)
	isQuoted := strings.HasSuffix(gap, `"`) || strings.HasSuffix(gap, "'")
	switch {
	// The runtimes' k8s_NAME_NAMESPACE_UID_0, and kubelet's NAME_NAMESPACE(UID).
	case strings.HasPrefix(w.text, "k8s_") && underscores > 1, underscores == 1 && startsWithUID(after):
		return true
	// The plugins' [NAMESPACE/NAME/UID].
	case strings.HasSuffix(gap, "[") && hasSlash && isPair:
		return !strings.HasPrefix(after, " error") && !strings.HasPrefix(after, " timeout")
	// kubelet's `failed to "StartContainer" for "NAME" with`, and containerd's `no runtime for "NAME" is`.
	case previous.text == "for" && isQuoted:
		rest := strings.TrimLeft(after, `\"`)
		return strings.HasPrefix(rest, " with ") || strings.HasPrefix(rest, " is ")
	// The CRI's metadata, and containerd's NAME_NAMESPACE_UID_0.
	case strings.EqualFold(previous.text, "name"):
		return sign == ":" || isQuoted && underscores > 1
	case previous.text == "spec.containers" || previous.text == "spec.initContainers":
		return sign == "{"
	case slices.ContainsFunc(nameLabels, func(label string) bool {
		return len(label) == len(previous.text) && strings.EqualFold(label, previous.text)
	}):
		return sign == "=" || sign == ":" || sign == " " && (isQuoted || isPair)
	}
	// kubelet's "NAMESPACE"/"NAME".
	return previous.text == "/" && isQuoted && sign == ""
}

func startsWithUID(text string) bool {
	rest, found := strings.CutPrefix(text, "(")
	return found && rest != "" && ('0' <= rest[0] && rest[0] <= '9' || 'a' <= rest[0] && rest[0] <= 'z')
}

// maskInPath covers the API's URLs, and the directories of a pod's logs and volumes.
func maskInPath(masked []byte, path string) {
	var parent string
	var offset int
	var isNamespaced, isLog bool
	for element := range strings.SplitSeq(path, "/") {
		isVolume := strings.HasPrefix(parent, "kubernetes.io~")
		isListed := slices.Contains(nameDirs, parent) && (parent != "secrets" || isNamespaced)
		if isLog || isVolume || isListed || isNamespaced && parent == "pods" {
			fill(masked[offset : offset+len(element)])
		}
		isNamespaced = isNamespaced || parent == "namespaces"
		isLog = isLog || parent == "log" && (element == "pods" || element == "containers")
		parent, offset = element, offset+len(element)+1
	}
}

func fill(name []byte) {
	for i := range name {
		name[i] = mask
	}
}

// collapseMasks leaves one mask for each name, so that a name's length changes nothing either.
func collapseMasks(text string) string {
	if strings.IndexByte(text, mask) < 0 {
		return text
	}
	collapsed := make([]byte, 0, len(text))
	for i := range len(text) {
		if text[i] != mask || i == 0 || text[i-1] != mask {
			collapsed = append(collapsed, text[i])
		}
	}
	return string(collapsed)
}
