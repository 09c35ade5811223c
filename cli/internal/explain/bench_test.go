//go:build unix

package explain_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/checks"
	"github.com/nodewhy/nodewhy/cli/internal/explain"
	"github.com/nodewhy/nodewhy/cli/internal/explain/bundle"
)

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkExplain reads ordinary lines, recorded starts with their passing errors, and lines that all match.
func BenchmarkExplain(b *testing.B) {
	for _, name := range []string{"pod-lifecycle", "healthy-kubelet", "healthy-containerd2", "subnet-env"} {
		b.Run(name, func(b *testing.B) {
			text := strings.Repeat(fixture(b, name), 100)
			explainer := explain.New(checks.Default())
			began := cpuTime(b)
			for b.Loop() {
				if err := explainer.Read(b.Context(), "input", strings.NewReader(text)); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.N*strings.Count(text, "\n"))/(cpuTime(b)-began).Seconds(), "lines/CPU-s")
		})
	}
}

// BenchmarkExplainBomb refuses the costliest kind of gzip bomb: one of very short lines.
func BenchmarkExplainBomb(b *testing.B) {
	var bomb bytes.Buffer
	writer := gzip.NewWriter(&bomb)
	if _, err := writer.Write(bytes.Repeat([]byte("a\n"), 40<<20)); err != nil || writer.Close() != nil {
		b.Fatal("can't compress:", err)
	}
	explainer, began := explain.New(checks.Default()), cpuTime(b)
	for b.Loop() {
		if err := explainer.Read(b.Context(), "input", bytes.NewReader(bomb.Bytes())); !errors.Is(err, bundle.ErrLimit) {
			b.Fatalf("got %v", err)
		}
	}
	b.ReportMetric((cpuTime(b)-began).Seconds()/float64(b.N), "CPU-s/op")
}
