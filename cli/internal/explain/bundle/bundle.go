// Package bundle reads the files in a support bundle: tar and zip archives, gzip, xz, zstd and bzip2,
// and any of them inside another. It goes by content, not by name, and writes nothing to disk.
package bundle

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
)

var (
	// ErrDamaged means that part of the input could not be unpacked. All the rest was visited.
	ErrDamaged = errors.New("could not be unpacked in full")
	// ErrLimit means that the walk stopped at one of its limits.
	ErrLimit = errors.New("refused")
)

// Member is one file of a bundle, or the whole of an input that is no archive.
type Member struct {
	// Path is the input's name, then the file's path in each archive around it.
	Path string
	// Node is the node that Path names, if any.
	Node string
	// Packed says that the file came out of an archive, so the user did not choose it, and it may not be a log.
	Packed bool
	// Reader gives the unpacked content until the visit returns. It need not be read to its end.
	io.Reader
}

// Walk calls visit for each regular file in input that is not itself an archive. An error from visit ends
// the walk and is returned, unless it is the member's own read error, which is reported as ErrDamaged.
//
// A zip is read in place if input is its *os.File. Any other zip is held in memory, as its index is at its end.
func Walk(ctx context.Context, name string, input io.Reader, visit func(Member) error) error {
	w := &walker{limits: defaultLimits, visit: visit}
	return w.walk(ctx, name, input)
}

type walker struct {
	limits limits
	visit  func(Member) error

	// bytesAt counts the bytes read at each depth. Depth 0 is the input itself.
	bytesAt []int64
	// stopped is what ended the walk. Every later read fails with it.
	stopped error
	damage  []string
	// unlisted counts the damaged files that did not fit in damage.
	unlisted int
}

// place says where in the input a stream is.
type place struct {
	path string
	// depth is how many archives and compressions are around it.
	depth  int
	packed bool
	// decompressed is set for the output of a decoder.
	decompressed bool
}

func (w *walker) walk(ctx context.Context, name string, input io.Reader) error {
	w.bytesAt = make([]int64, w.limits.depth+1)
	if err := w.open(ctx, place{path: name}, input); err != nil {
		w.noteDamage(err)
	}
	if w.stopped != nil {
		return w.stopped
	}
	if len(w.damage) == 0 {
		return nil
	}
	if w.unlisted > 0 {
		w.damage = append(w.damage, fmt.Sprintf("and %d more", w.unlisted))
	}
	return fmt.Errorf("%w: %s", ErrDamaged, strings.Join(w.damage, "; "))
}

// open visits raw, or what is inside it. It returns the damage that kept it from reading on.
func (w *walker) open(ctx context.Context, at place, raw io.Reader) error {
	// A small buffer keeps the count of the input close to what a decoder has used. Large reads bypass it.
	const bufferBytes = 4 << 10
	counted := &stream{ctx: ctx, walker: w, at: at, source: raw}
	var source io.Reader = counted
	if at.decompressed {
		source = &lookahead{stream: counted}
	}
	content := bufio.NewReaderSize(source, bufferBytes)
	// An error comes again once the bytes before it are read.
	head, _ := content.Peek(sniffBytes)
	if w.stopped != nil {
		return w.stopped
	}
	format := formatOf(head)
	if format == plain {
		err := w.visit(Member{Path: at.path, Node: NodeOf(at.path), Packed: at.packed, Reader: content})
		if err != nil && !errors.Is(err, counted.err) {
			return w.stop(err)
		}
		return w.damaged(at.path, counted.failure())
	}
	if at.depth == w.limits.depth {
		return w.refuse(at.path, "it is nested more than %d deep, counting each archive and compression", w.limits.depth)
	}
	switch format {
	case tarFormat:
		return w.openTar(ctx, at, content)
	case zipFormat:
		return w.openZip(ctx, at, raw, content)
	default:
		return w.decompress(ctx, at, format, content)
	}
}

// stop ends the walk. Only the first cause is kept.
func (w *walker) stop(err error) error {
	if w.stopped == nil {
		w.stopped = err
	}
	return w.stopped
}

// damaged rewords a decoder's error, if there is one.
func (w *walker) damaged(path string, err error) error {
	switch {
	case err == nil:
		return nil
	case needsTooMuchMemory(err):
		return w.refuse(path, "its decoder would need more than %d MiB of memory", w.limits.memory>>20)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%s: it is cut short", path)
	default:
		return fmt.Errorf("%s: %w", path, err)
	}
}

func (w *walker) noteDamage(err error) {
	const maxListed = 5
	if len(w.damage) == maxListed {
		w.unlisted++
		return
	}
	w.damage = append(w.damage, err.Error())
}
