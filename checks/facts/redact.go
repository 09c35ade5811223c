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
	// mayMatch is given the text in lower case. It rules most lines out, and is much faster than the pattern.
	mayMatch func(lower string) bool
}

var secretShapes = sync.OnceValue(func() []secretShape {
	const (
		keyWord = `(?:token|passw(?:or)?d|_pass|pwd|secret|credentials?|signature|authorization|(?:api|access|private|client|auth|encryption)[-_]?key)(?:[-_]?(?:data|id|key))?`
		quote   = `\\*["']`
	)
	shape := func(pattern, replacement string, mayMatch func(string) bool) secretShape {
		return secretShape{regexp.MustCompile(pattern), replacement, mayMatch}
	}
	has := func(texts ...string) func(string) bool {
		return func(lower string) bool {
			return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(lower, text) })
		}
	}
	return []secretShape{
		shape(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)`, "[redacted]", has("private key")),
		// A URL's user, whose password may hold a slash, and its query and fragment. In quotes, it may have been wrapped.
		shape(`(://)(?:[^\s"/:@\[]+:\d*[^\d\s"/@][^\s"]*|[^/\s"]+)@`, "$1[redacted]@", has("://")),
		shape(`("\w+://[^"?#]*[?#])[^"]*?(\\*"|$)`, "$1[redacted]$2", has("://")),
		shape(`(://[^\s"?#]*[?#]|/[^\s"?]*\?)[^\s"]*[^\s"\\:,]`, "$1[redacted]", has("?", "#")),
		shape(`(\s(?:-u|--user|--proxy-user)[ =]*)[^\s:]+:\S+`, "$1[redacted]", has("-u")),
		shape(`\beyJ[\w-]{6,}\.[\w-]+(?:\.[\w-]*)?`, "[redacted]", has("eyj")),
		shape(`\b(Bearer|Basic) +[\w.~+/=-]{8,}`, "$1 [redacted]", has("bearer ", "basic ")),
		shape(`\b(?:AKIA|ASIA)[A-Z0-9]{16}\b`, "[redacted]", has("akia", "asia")),
		shape(`(?i)(`+keyWord+`(?:`+quote+`)? *[:=] *`+quote+`)[^"'\\]+`, "$1[redacted]", assignsToKeyWord),
		shape(`(?i)(--[\w-]*`+keyWord+` +)[^\s"'\\&]+`, "$1[redacted]", has("--")),
		shape(`(?i)(`+keyWord+`=)[^\s"'\\&]+`, "$1[redacted]", assignsToKeyWord),
		// After a bare colon, prose is common ("token: unexpected status"): take only what is not a plain word.
		shape(`((?i:`+keyWord+`): +)[A-Za-z]?[a-z]*[A-Z0-9_+=-][^\s"'\\]*`, "$1[redacted]", assignsToKeyWord),
	}
})

// keyWordEndings has how each of the patterns' key words ends, without a "data" or an "id" after it.
var keyWordEndings = []string{
	"token", "passwd", "password", "pass", "pwd", "secret", "credential", "credentials", "signature", "authorization", "key",
}

// assignsToKeyWord reports whether a colon or an equals sign follows a key word. The word alone is in the name of every pod's token volume.
func assignsToKeyWord(lower string) bool {
	for i := range len(lower) {
		if lower[i] != ':' && lower[i] != '=' {
			continue
		}
		name := strings.TrimRight(lower[:i], ` "'\`)
		name = strings.TrimRight(strings.TrimSuffix(strings.TrimSuffix(name, "data"), "id"), "-_")
		if slices.ContainsFunc(keyWordEndings, func(ending string) bool { return strings.HasSuffix(name, ending) }) {
			return true
		}
	}
	return false
}

// Redact removes the parts of an error or a log line that can hold a secret: whatever it repeats from a pod's spec,
// and each URL's user, query and fragment. As a second defence, it also removes what looks like a credential.
func Redact(text string) string {
	text = podtext.Read(text).Shown()
	lower := strings.ToLower(text)
	for _, shape := range secretShapes() {
		if shape.mayMatch(lower) {
			text = shape.pattern.ReplaceAllString(text, shape.replacement)
		}
	}
	return text
}
