package podtext

import (
	"bytes"

	"github.com/nodewhy/nodewhy/checks/logtext/phrase"
)

// The errnos that a machine gives when its storage is broken or full.
const (
	IOError  = "input/output error"
	ReadOnly = "read-only file system"
	NoSpace  = "no space left on device"
	Corrupt  = "structure needs cleaning"
)

// causes are the usual innermost errors.
var causes = []string{
	IOError, ReadOnly, NoSpace, Corrupt,
	"no such file or directory", "permission denied", "operation not permitted", "not a directory", "is a directory", "file exists", "invalid argument",
	"exec format error", "file name too long", "argument list too long", "too many levels of symbolic links", "no such device", "device or resource busy",
	"cannot allocate memory", "resource temporarily unavailable", "too many open files", "disk quota exceeded", "not found in $PATH",
	"connection refused", "connection reset by peer", "no route to host", "network is unreachable", "i/o timeout", "context deadline exceeded",
}

var foldedCauses = phrase.Compile(causes...)

// lastCause returns the cause that appears last in a folded line, and what follows it.
func lastCause(line []byte) (cause string, after []byte) {
	last := -1
	for _, found := range foldedCauses.Found(make([]phrase.Entry, 0, phrase.UsualFinds), line) {
		if at := bytes.LastIndex(line, found.Phrase[0]); at > last {
			last, cause, after = at, causes[found.Place], line[at+len(found.Phrase[0]):]
		}
	}
	return cause, after
}

// chainEnd is what can follow an error: containerd's name for its class, and then the logger's next key or nothing.
var chainEnd = phrase.Regexp(`^n?(?::unknown)?(?:\]?$|\]?[a-z]{2,16}=)`)

// finalCause returns the cause with which the chain ends. One further out may be part of a path that the pod chose.
func finalCause(line []byte) string {
	cause, after := lastCause(line)
	if cause == "" || !chainEnd().Match(after) {
		return ""
	}
	return cause
}

var (
	// probeResult is how kubelet itself reports an HTTP or TCP probe.
	probeResult = phrase.Regexp(`HTTP probe failed with statuscode: \d{3}\b|dial tcp (?:[0-9.]{7,15}|\[[0-9a-f:]{2,39}\]):\d{1,5}\b`)
	// sysctlName can be shown, since the API server allows no other characters in it.
	sysctlName = phrase.Regexp(`^ ?[a-z0-9_./-]+`)
	podKey     = phrase.Regexp(`"? pod="[a-z0-9-]{1,63}/[a-z0-9.-]{1,253}"`)
)

// harmlessPartsOf returns what is worth showing of the owner's text, and has too fixed a form to hold a secret.
func harmlessPartsOf(text string) (parts string) {
	if result := probeResult().FindString(text); result != "" {
		parts += ": " + result
	}
	if cause, _ := lastCause(phrase.Fold(text)); cause != "" {
		parts += ": " + cause
	}
	if keys := podKey().FindAllString(text, -1); keys != nil {
		parts += keys[len(keys)-1]
	}
	return parts
}
