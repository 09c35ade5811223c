package facts

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/nodewhy/nodewhy/checks/logtext/podtext"
)

type secretShape struct {
	pattern     *regexp.Regexp
	replacement string
	// needs are lower-case texts, one of which is in every match. Most lines have none, and the search is much faster than the pattern.
	needs []string
}

var secretShapes = sync.OnceValue(func() []secretShape {
	const (
		keyWord = `(?:token|passw(?:or)?d|_pass|pwd|secret|credentials?|signature|authorization|(?:api|access|private|client|auth|encryption)[-_]?key)(?:[-_]?(?:data|id|key))?`
		quote   = `\\*["']`
	)
	keyWords := []string{"token", "pass", "pwd", "secret", "credential", "signature", "authorization", "key"}
	shape := func(pattern, replacement string, needs ...string) secretShape {
		return secretShape{regexp.MustCompile(pattern), replacement, needs}
	}
	return []secretShape{
		shape(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)`, "[redacted]", "private key"),
		// A URL's user, whose password may hold a slash, and its query and fragment. In quotes, it may have been wrapped.
		shape(`(://)(?:[^\s"/:@\[]+:\d*[^\d\s"/@][^\s"]*|[^/\s"]+)@`, "$1[redacted]@", "://"),
		shape(`("\w+://[^"?#]*[?#])[^"]*?(\\*"|$)`, "$1[redacted]$2", "://"),
		shape(`(://[^\s"?#]*[?#]|/[^\s"?]*\?)[^\s"]*[^\s"\\:,]`, "$1[redacted]", "?", "#"),
		shape(`(\s(?:-u|--user|--proxy-user)[ =]*)[^\s:]+:\S+`, "$1[redacted]", "-u"),
		shape(`\beyJ[\w-]{6,}\.[\w-]+(?:\.[\w-]*)?`, "[redacted]", "eyj"),
		shape(`\b(Bearer|Basic) +[\w.~+/=-]{8,}`, "$1 [redacted]", "bearer ", "basic "),
		shape(`\b(?:AKIA|ASIA)[A-Z0-9]{16}\b`, "[redacted]", "akia", "asia"),
		shape(`(?i)(`+keyWord+`(?:`+quote+`)? *[:=] *`+quote+`)[^"'\\]+`, "$1[redacted]", keyWords...),
		shape(`(?i)(`+keyWord+`=|--[\w-]*`+keyWord+` +)[^\s"'\\&]+`, "$1[redacted]", keyWords...),
		// After a bare colon, prose is common ("token: unexpected status"): take only what is not a plain word.
		shape(`((?i:`+keyWord+`): +)[A-Za-z]?[a-z]*[A-Z0-9_+=-][^\s"'\\]*`, "$1[redacted]", keyWords...),
	}
})

// Redact removes the parts of an error or a log line that can hold a secret: whatever it repeats from a pod's spec,
// and each URL's user, query and fragment. As a second defence, it also removes what looks like a credential.
func Redact(text string) string {
	text = podtext.Read(text).Shown()
	lower := strings.ToLower(text)
	isInText := func(needed string) bool { return strings.Contains(lower, needed) }
	for _, shape := range secretShapes() {
		if slices.ContainsFunc(shape.needs, isInText) {
			text = shape.pattern.ReplaceAllString(text, shape.replacement)
		}
	}
	return text
}
