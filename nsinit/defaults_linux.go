//go:build cgo

package nsinit

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/ipc/private"
)

// commandDefaults are settings that commands get and this process must not keep. A child inherits them, so
// this process takes them on while it starts one. Each is left out where the host refuses it.
type commandDefaults struct {
	// scoreFile is this process's oom_score_adj, and ownScore what that held at first.
	scoreFile *os.File
	ownScore  []byte
	// score is the commands' oom_score_adj, or 0 to leave it.
	score int
	// processes is the commands' soft RLIMIT_NPROC, or 0 to leave it.
	processes uint64
}

// newCommandDefaults must come before protectSelf, after which only root can open the file.
func newCommandDefaults() *commandDefaults {
	file, err := os.OpenFile("/proc/self/oom_score_adj", os.O_RDWR, 0)
	if err != nil {
		return &commandDefaults{}
	}
	text := make([]byte, len("-1000\n"))
	n, err := file.Read(text)
	if err != nil {
		file.Close()
		return &commandDefaults{}
	}
	return &commandDefaults{scoreFile: file, ownScore: text[:n]}
}

// capProcesses lowers the commands' limit on processes to at most count. The hard limit leaves room above
// that for this process's threads, since Go aborts when it cannot start one.
func (d *commandDefaults) capProcesses(count uint64) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NPROC, &limit); err != nil {
		return err
	}
	d.processes = min(limit.Cur, count)
	most := count + private.InitThreads
	return unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: min(limit.Cur, most), Max: min(limit.Max, most)})
}

// setOnSelf gives this process the defaults until restore is called.
func (d *commandDefaults) setOnSelf() (restore func()) {
	restoreScore := d.raiseScore()
	restoreLimit := d.lowerLimit()
	return func() {
		restoreLimit()
		restoreScore()
	}
}

// raiseScore needs no privilege, and nor does going back to the score that this process had.
func (d *commandDefaults) raiseScore() (restore func()) {
	if d.scoreFile == nil || d.score == 0 {
		return func() {}
	}
	_, _ = d.scoreFile.WriteString(strconv.Itoa(d.score))
	return func() { _, _ = d.scoreFile.Write(d.ownScore) }
}

func (d *commandDefaults) lowerLimit() (restore func()) {
	var own unix.Rlimit
	if d.processes == 0 || unix.Getrlimit(unix.RLIMIT_NPROC, &own) != nil {
		return func() {}
	}
	_ = unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: d.processes, Max: own.Max})
	return func() { _ = unix.Setrlimit(unix.RLIMIT_NPROC, &own) }
}
