package logline

import (
	"strings"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/logtext/phrase"
)

const (
	// MaxRawBytes is how much of a line is worth keeping for an Excerpt.
	MaxRawBytes     = 4096
	maxExcerptBytes = 700
)

var (
	longID = phrase.Regexp(`\b([0-9a-f]{12})[0-9a-f]{52}\b`)
	// Some plugins print their whole config, as text or as a list of bytes, and it can hold a token.
	configBytes = phrase.Regexp(`\[(?:\d{1,3} ){16,}\d*\]?`)
	configText  = phrase.Regexp(`(?s)\{\\*"[^\n]*cniVersion.*\}`)
)

// Excerpt returns log text that is fit to keep and show: short, printable and free of secrets.
func Excerpt(text string) string {
	text = WithoutSecrets(text[:min(len(text), MaxRawBytes)])
	return finding.Printable(longID().ReplaceAllString(text, "$1"), maxExcerptBytes)
}

// WithoutSecrets is facts.Redact for a log line, which may also hold a plugin's config.
func WithoutSecrets(text string) string {
	if strings.Contains(text, "cniVersion") {
		text = configText().ReplaceAllString(text, "[…]")
	}
	return facts.Redact(configBytes().ReplaceAllString(text, "[…]"))
}
