//go:build !linux

package host

import (
	"errors"
	"io"
	"io/fs"
)

func (r *Root) hasNoSymlink(string) bool { return false }

func (r *Root) statInRoot(string) (fs.FileInfo, error) { return nil, errors.ErrUnsupported }

func (r *Root) openToRead(path string) (io.ReadCloser, error) { return r.Open(path) }
