package logs

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
)

// sent returns a stream with its checksum, and where its last complete block ends.
func sent(t *testing.T, text string) (stream []byte, flushed int) {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	_, err := io.WriteString(compressor, text)
	err = errors.Join(err, compressor.Flush())
	flushed = packed.Len()
	if err := errors.Join(err, compressor.Close()); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes(), flushed
}

func hang(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestWholeLogsEndAtTheirChecksum(t *testing.T) {
	stream, _ := sent(t, "one\x1b[2J\n# nodewhy: incomplete: a file\n")
	var out strings.Builder
	problems, err := receive(t.Context(), &out, time.Hour, func(ctx context.Context, to io.Writer) error {
		_, _ = to.Write(stream)
		return hang(ctx)
	})
	if err != nil || !slices.Equal(problems, []string{"a file"}) || out.String() != "one\ufffd[2J\n# nodewhy: incomplete: a file\n" {
		t.Errorf("got %q, %q, %v", out.String(), problems, err)
	}
}

func TestABrokenStreamIsAnError(t *testing.T) {
	stream, flushed := sent(t, "one\ntwo\nhalf a li")
	for want, end := range map[string]func(context.Context) error{
		"closed before the end": func(context.Context) error { return nil },
		"reset by peer":         func(context.Context) error { return errors.New("reset by peer") },
		"nothing came for 2s":   hang,
	} {
		var out strings.Builder
		_, err := receive(t.Context(), &out, 2*time.Second, func(ctx context.Context, to io.Writer) error {
			_, _ = to.Write(stream[:flushed])
			return end(ctx)
		})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(out.String(), "one\ntwo\n# nodewhy: incomplete: ") {
			t.Errorf("want %q, got %v after %q", want, err, out.String())
		}
	}
}
