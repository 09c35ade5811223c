package bundle

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"strings"
	"testing"
)

// visitGzipped returns what a visitor is given of a compressed text.
func visitGzipped(t *testing.T, text string) (visited string, err error) {
	t.Helper()
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	if _, err := io.WriteString(writer, text); err != nil || writer.Close() != nil {
		t.Fatal("can't compress:", err)
	}
	var content strings.Builder
	err = Walk(t.Context(), "log.gz", &compressed, func(member Member) error {
		_, err := io.Copy(&content, member)
		return err
	})
	return content.String(), err
}

func TestABombIsRefusedBeforeItIsParsed(t *testing.T) {
	visited, err := visitGzipped(t, strings.Repeat("a\n", 33<<20))
	if !errors.Is(err, ErrLimit) || len(visited) > 5<<20 {
		t.Errorf("got %v after %d bytes were visited", err, len(visited))
	}
}

func TestTextThatWasHeldBackIsVisitedWhole(t *testing.T) {
	text := "first\n" + strings.Repeat("a\n", 10<<20) + "last\n"
	if visited, err := visitGzipped(t, text); err != nil || visited != text {
		t.Errorf("got %d of %d bytes, and %v", len(visited), len(text), err)
	}
}
