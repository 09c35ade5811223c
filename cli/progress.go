package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/nodewhy/nodewhy/cli/internal/node"
	"github.com/nodewhy/nodewhy/cli/internal/terminal"
)

// progressTo writes a line at the start, and then at most every few seconds.
func progressTo(out io.Writer, doing string) node.Progress {
	const interval = 3 * time.Second
	var last time.Time
	return func(done, total int) {
		switch {
		case done == 0:
			fmt.Fprintf(out, "%s %s...\n", doing, terminal.Count(total, "node"))
		case time.Since(last) >= interval:
			fmt.Fprintf(out, "%d of %d nodes are done...\n", done, total)
		default:
			return
		}
		last = time.Now()
	}
}
