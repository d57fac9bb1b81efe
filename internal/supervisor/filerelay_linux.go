package supervisor

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/ipc/wire"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/remote"
	"github.com/cordon-sandbox/cordon/report"
)

// A fileRelay puts a pipe in the place of an output file. Opening /dev/stdout is
// checked against the file behind it, and a Landlock domain takes no new rule.
type fileRelay struct {
	pump *remote.Pump
	file *os.File
}

// relayFiles swaps the outputs that the sandbox could not open. It returns the
// pipes' ends, to be closed once the command has them.
func (c *hosted) relayFiles(p *plan.Plan, streams *[3]*os.File) (ends []*os.File, err error) {
	var last os.FileInfo
	for i := 1; i < len(streams); i++ {
		info, err := streams[i].Stat()
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		fd := wire.Descriptor(streams[i])
		if path, err := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", fd)); err == nil && p.Rules.At(path).Access == plan.Write && len(p.Reviewed) == 0 {
			continue
		}
		// One pipe for both keeps their order.
		if last == nil || !os.SameFile(last, info) {
			if fd, err = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0); err != nil {
				return ends, os.NewSyscallError("dup", err)
			}
			file := os.NewFile(uintptr(fd), "the output file")
			// The wrapper keeps Go from splicing, which would hold the file's lock while it waits.
			pump, end, err := remote.NewPump(struct{ io.Writer }{file})
			if err != nil {
				file.Close()
				return ends, err
			}
			c.relays, ends, last = append(c.relays, fileRelay{pump, file}), append(ends, end), info
		}
		streams[i] = ends[len(ends)-1]
	}
	return ends, nil
}

// settleRelays returns once the files have all that the command wrote.
func (c *hosted) settleRelays() {
	for _, relay := range c.relays {
		rest, err := relay.pump.Settle()
		if err != nil {
			c.report.Error = "some of the command's output was lost: " + err.Error()
			if c.report.ExitCode == 0 {
				c.report.ExitCode = report.StatusSetupFailed
			}
		}
		go func() {
			defer relay.file.Close()
			if rest != nil {
				passOn(struct{ io.Writer }{relay.file}, rest)
			}
		}()
	}
}

// passOn copies what background processes write, until the last has ended.
func passOn(to io.Writer, from *os.File) {
	defer from.Close()
	_, _ = io.Copy(to, from) // a terminal ends with an error, and a writer learns of any other
}
