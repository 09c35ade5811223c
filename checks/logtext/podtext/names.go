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
		} else if w.has&slash != 0 {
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
	has        characters
}

// characters is a set of kinds of character.
type characters uint8

const (
	plain characters = 1 << iota
	capital
	underscore
	slash
)

// wordCharacters gives each byte's kind, which is none if it ends a word.
var wordCharacters = func() (kinds [256]characters) {
	for kind, members := range map[characters]string{
		plain: "abcdefghijklmnopqrstuvwxyz0123456789-.~", capital: "ABCDEFGHIJKLMNOPQRSTUVWXYZ", underscore: "_", slash: "/",
	} {
		for _, b := range []byte(members) {
			kinds[b] = kind
		}
	}
	return kinds
}()

func nextWord(text string, from int) word {
	for from < len(text) && wordCharacters[text[from]] == 0 {
		from++
	}
	var has characters
	end := from
	for ; end < len(text) && wordCharacters[text[end]] != 0; end++ {
		has |= wordCharacters[text[end]]
	}
	return word{text[from:end], from, end, has}
}

func isName(text string, previous, w word) bool {
	gap, after := text[previous.end:w.start], text[w.end:]
	// Most words follow a space and have no underscore or slash, and no rule below takes one of those for a name.
	if gap == " " && w.has&(underscore|slash) == 0 || w.text[0] == '/' || w.has&capital != 0 {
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
	var collapsed strings.Builder
	collapsed.Grow(len(text))
	for {
		at := strings.IndexByte(text, mask)
		if at < 0 {
			collapsed.WriteString(text)
			return collapsed.String()
		}
		collapsed.WriteString(text[:at+1])
		text = strings.TrimLeft(text[at:], string(mask))
	}
}
