//go:build !linux

package nodelogs

import (
	"context"
	"io"
)

// Write needs Linux.
func Write(context.Context, io.Writer, Options) ([]string, error) { return nil, ErrNotANode }

// Serve needs Linux.
func Serve(context.Context, io.Writer, Options) error { return ErrNotANode }
