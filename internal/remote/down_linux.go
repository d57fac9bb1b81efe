package remote

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/report"
)

// DownPatience is how long a supervisor may take to end, before it is killed. It is
// above the processes' grace and the proxy's drain together.
const DownPatience = 30 * time.Second

// Down ends a sandbox of any release, also one whose supervisor is stopped. With
// ErrEnded, that has ended without a report, or is about to.
func (d *Door) Down(info Info) (*report.Report, error) {
	process, err := os.FindProcess(info.PID)
	// An address that still leads there shows that the pid is not another's.
	if again, _ := Open(info.Address); err == nil && again != nil {
		if again.Close(); strings.HasPrefix(info.Address.Path, fmt.Sprintf("/proc/%d/", info.PID)) {
			// These fail only once it has gone.
			_ = process.Signal(unix.SIGCONT)
			defer time.AfterFunc(DownPatience, func() { _ = process.Kill() }).Stop()
			if info.Address.Protocol != Version {
				_ = process.Signal(unix.SIGTERM)
			}
		}
	}
	if info.Address.Protocol != Version {
		return nil, ErrEnded
	}
	return d.Request(Message{Down: &struct{}{}})
}
