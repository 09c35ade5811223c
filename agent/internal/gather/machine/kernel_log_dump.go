//go:build linux

package machine

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nodewhy/nodewhy/agent/internal/host"
)

// ReadKernelLog hands over each message in the kernel's buffer, oldest first, until take returns an error.
func ReadKernelLog(root *host.Root, take func(message string, sinceBoot time.Duration) error) error {
	reader := &kernelLogReader{root: root}
	if err := reader.open(); err != nil {
		return fmt.Errorf("open %s: %w", kernelLogPath, err)
	}
	defer reader.close()
	records := bufio.NewScanner(kernelLogFile(reader.fd))
	// The device refuses a read that has no room for a whole record.
	records.Buffer(make([]byte, 4*maxRecordBytes), 4*maxRecordBytes)
	for records.Scan() {
		if message, sinceBoot, ok := parseRecord(records.Text()); ok {
			if err := take(message, sinceBoot); err != nil {
				return err
			}
		}
	}
	return records.Err()
}

// kernelLogFile ends where the device would block. An os.File would wait for the next record.
type kernelLogFile int

func (fd kernelLogFile) Read(to []byte) (int, error) {
	for {
		switch n, err := unix.Read(int(fd), to); {
		case errors.Is(err, unix.EPIPE), errors.Is(err, unix.EINTR): // EPIPE: the oldest records were overwritten
		case n == 0, errors.Is(err, unix.EAGAIN):
			return 0, io.EOF
		default:
			return max(n, 0), err
		}
	}
}
