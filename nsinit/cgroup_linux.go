//go:build cgo

package nsinit

import (
	"fmt"
	"os"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/cgroup"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
)

// makeCgroup makes the cgroup that the limits need, if any, and returns what the supervisor is told of it.
// The reaper stays outside, so no limit can keep it from cleaning up.
func (r *reaper) makeCgroup(request *private.ConfineReaper) (*private.Ready, error) {
	group := cgroup.Prepare(request.Limits, request.Caller)
	unenforced := group.Apply(cgroup.NoProcess)
	r.cgroup = group.Dirs
	var err error
	if r.procs, err = r.cgroup.OpenProcs(); err != nil {
		return nil, fmt.Errorf("open the cgroup: %w", err)
	}
	return &private.Ready{Cgroups: r.cgroup, InScope: group.InScope, Unenforced: unenforced}, nil
}

func (r *reaper) cgroupProcs() []*os.File { return r.procs }

// removeCgroup also sends the count of OOM kills, which goes with the cgroup. No command may be left.
func (r *reaper) removeCgroup() {
	if len(r.cgroup) == 0 {
		return
	}
	// The rest of the clean-up may need these descriptors.
	for _, file := range r.procs {
		file.Close()
	}
	ended := &private.Ended{OOMKills: r.cgroup.OOMKills()}
	err := r.cgroup.Remove()
	if err != nil {
		ended.CleanupErrors = []rawtext.String{rawtext.String(err.Error())}
	}
	_ = r.conn.Send(private.Message{Ended: ended}) // The supervisor may be dead.
}
