package podtext

import (
	"net/url"
	"path"
	"strings"

	"github.com/nodewhy/nodewhy/checks/logtext/phrase"
)

var (
	// imageName is an image as the runtimes give it: its registry, if any, and its repository.
	imageName = phrase.Regexp(`^(?:([\w.-]+\.[a-z]+|[\d.]+|localhost)(?::\d+)?/)?([a-z0-9][a-z0-9._/-]*)`)
	// sandboxImage is the node's own choice, and some wordings know it by its name.
	sandboxImage = phrase.Regexp(`^(?:(?:mirrored-|eks-|k8s-)?pause(?:-amd64|-arm64)?|ose-pod|pod-infrastructure)$`)
)

// maskImage overwrites the image that a text is about, wherever the text repeats it: alone, in a URL, or in a DNS error.
func maskImage(masked []byte, text string) {
	rest := afterImageLabel(text)
	if rest == "" {
		return
	}
	found := imageName().FindStringSubmatch(rest)
	if found == nil || sandboxImage().MatchString(path.Base(found[2])) {
		return
	}
	registry, repository := found[1], found[2]
	if strings.Contains(registry, ".") {
		maskEach(masked, text, registry, " /\"", false)
	}
	maskEach(masked, text, repository, `/"`, true)
	maskEach(masked, text, url.QueryEscape(repository), "A", true) // after the %3A of a token's scope
}

func afterImageLabel(text string) string {
	for _, label := range []string{"mage ", "reference ", "image=", "docker://"} {
		for rest, found := text, true; found; {
			_, rest, found = strings.Cut(rest, label)
			if name := strings.TrimLeft(rest, `\"`); found && (name != rest || label == "docker://") {
				return name
			}
		}
	}
	return ""
}

// maskEach overwrites name wherever one of the leads comes before it, and optionally the tag or path that follows it.
func maskEach(masked []byte, text, name, leads string, withTag bool) {
	for from := 1; from < len(text); {
		at := strings.Index(text[from:], name)
		if at < 0 {
			return
		}
		start, end := from+at, from+at+len(name)
		if strings.IndexByte(leads, text[start-1]) >= 0 {
			if length := strings.IndexAny(text[end:], ` "\`); withTag && length > 0 {
				end += len(strings.TrimRight(text[end:end+length], ":"))
			}
			fill(masked[start:end])
		}
		from = end
	}
}
