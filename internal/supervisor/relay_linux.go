package supervisor

import (
	"cmp"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/ipc/pump"
	"github.com/cordon-sandbox/cordon/internal/ipc/wire"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/report"
)

// outputRelays put pipes in the place of output files that lie outside a named sandbox's writable
// directories. Opening /dev/stdout is checked against the file behind it, and a Landlock domain
// that exists already takes no new rule. The zero value relays nothing.
type outputRelays struct {
	relays []outputRelay
	// ends are the pipes' ends for the command.
	ends []*os.File
}

type outputRelay struct {
	pump *pump.Pump
	file *os.File
}

// replace swaps each output that needs a relay for a pipe.
func (o *outputRelays) replace(streams *[3]*os.File, p *plan.Plan) error {
	var previous os.FileInfo
	for i := 1; i < len(streams); i++ {
		info, err := streams[i].Stat()
		if err != nil || !info.Mode().IsRegular() || isWritableInside(streams[i], p) {
			continue
		}
		// One pipe for both outputs keeps their order.
		if previous == nil || !os.SameFile(previous, info) {
			if err := o.add(streams[i]); err != nil {
				return err
			}
		}
		previous = info
		streams[i] = o.ends[len(o.ends)-1]
	}
	return nil
}

func isWritableInside(file *os.File, p *plan.Plan) bool {
	path, err := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", wire.Descriptor(file)))
	return err == nil && p.Rules.At(path).Access == plan.Write && len(p.Reviewed) == 0
}

// add relays to a copy of the descriptor, since the caller closes its own.
func (o *outputRelays) add(output *os.File) error {
	fd, err := unix.FcntlInt(uintptr(wire.Descriptor(output)), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("dup", err)
	}
	file := os.NewFile(uintptr(fd), "the output file")
	p, end, err := pump.Start(file)
	if err != nil {
		file.Close()
		return err
	}
	o.relays = append(o.relays, outputRelay{pump: p, file: file})
	o.ends = append(o.ends, end)
	return nil
}

// closeEnds is called once the command has its own copies of them.
func (o *outputRelays) closeEnds() {
	wire.CloseAll(o.ends)
	o.ends = nil
}

// finish returns once the files have all that the command wrote. What its background processes write follows later.
func (o *outputRelays) finish(rec *Recorder) {
	o.closeEnds()
	for _, relay := range o.relays {
		rest, err := relay.pump.Finish()
		if err != nil {
			rec.SetError(report.WithCode(report.CodeOutputLost,
				fmt.Errorf("some of the command's output was lost: %w", err)))
			rec.ExitCode = cmp.Or(rec.ExitCode, report.StatusSetupFailed)
		}
		go func() {
			defer relay.file.Close()
			if rest != nil {
				pump.Drain(relay.file, rest)
			}
		}()
	}
}
