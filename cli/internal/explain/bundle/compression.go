package bundle

import (
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"context"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"
)

type format int

const (
	plain format = iota
	tarFormat
	zipFormat
	gzipFormat
	xzFormat
	zstdFormat
	bzip2Format
)

// sniffBytes is a tar header, which has the magic that lies deepest.
const sniffBytes = 512

var magics = []struct {
	offset int
	bytes  string
	format format
}{
	// Tar is first, because it starts with a file's name, which could be any other magic.
	{257, "ustar\x00", tarFormat},
	{257, "ustar  \x00", tarFormat},
	{0, "PK\x03\x04", zipFormat},
	{0, "PK\x05\x06", zipFormat}, // with no files
	{0, "\x1f\x8b", gzipFormat},
	{0, "\xfd7zXZ\x00", xzFormat},
	{0, "\x28\xb5\x2f\xfd", zstdFormat},
	{0, "\x50\x2a\x4d\x18", zstdFormat}, // the skippable frame with which pzstd starts
	{4, "1AY&SY", bzip2Format},
}

func formatOf(head []byte) format {
	for _, magic := range magics {
		if len(head) > magic.offset && bytes.HasPrefix(head[magic.offset:], []byte(magic.bytes)) {
			return magic.format
		}
	}
	return plain
}

// decompress opens what is inside a compressed stream, under the stream's own path.
func (w *walker) decompress(ctx context.Context, at place, format format, compressed io.Reader) error {
	content, err := newDecoder(format, compressed, w.limits.memory)
	if err != nil {
		return w.damaged(at.path, err)
	}
	defer content.Close()
	at.depth++
	at.decompressed = true
	return w.open(ctx, at, content)
}

func newDecoder(format format, compressed io.Reader, memory int) (io.ReadCloser, error) {
	switch format {
	case gzipFormat:
		return gzip.NewReader(compressed)
	case xzFormat:
		decoder, err := xz.ReaderConfig{DictCap: memory}.NewReader(&xzInput{source: compressed})
		return io.NopCloser(decoder), err
	case zstdFormat:
		// With a concurrency of 1 it reads on this goroutine, as the walker's counts need.
		decoder, err := zstd.NewReader(compressed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(uint64(memory)))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	default:
		return io.NopCloser(bzip2.NewReader(compressed)), nil
	}
}

// xzInput fails at the end of a stream that has no footer. The decoder alone takes a cut between two blocks for the end.
type xzInput struct {
	source io.Reader
	// tail is the last two bytes that were not padding.
	tail [2]byte
}

func (x *xzInput) Read(p []byte) (int, error) {
	n, err := x.source.Read(p)
	for _, b := range p[:n] {
		if b != 0 {
			x.tail = [2]byte{x.tail[1], b}
		}
	}
	if errors.Is(err, io.EOF) && x.tail != [2]byte{'Y', 'Z'} {
		return n, io.ErrUnexpectedEOF
	}
	return n, err
}

func needsTooMuchMemory(err error) bool {
	var dictionary *lzma.ErrDictSize
	return errors.As(err, &dictionary) || errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded)
}
