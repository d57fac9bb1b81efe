//go:build cgo

package container

import (
	"cmp"
	"context"
	"os"
	"runtime"
	"slices"

	"github.com/sirupsen/logrus"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/backend/session"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/home"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/landlock"
	"github.com/cordon-sandbox/cordon/seccomp"
	"github.com/cordon-sandbox/cordon/specs"
)

// hostDirsAfter says which of the host's directories to bind after the kernel has refused a
// fresh one. A host that masks parts of /proc masks parts of /sys too.
var hostDirsAfter = map[private.Cause][]string{
	private.CauseSys:  {"/sys"},
	private.CauseProc: {"/proc", "/sys"},
}

// Open implements backend.Backend. Where parts of the host's /proc or /sys are masked, the
// kernel refuses to mount a fresh one, so Open tries again with the host's own.
func (b Backend) Open(ctx context.Context, resolve func() (*plan.Plan, error)) (backend.Sandbox, error) {
	var p *plan.Plan
	var hostDirs []string
	getSpec := func() (spec *specs.Spec, traps seccomp.Traps, err error) {
		if p, err = resolve(); err != nil {
			return nil, traps, err
		}
		if spec, err = NewSpec(p, nil); err != nil {
			return nil, traps, err
		}
		for _, dir := range hostDirs {
			spec.BindHostDir(dir)
		}
		leaveToMediator(spec, p)
		traps = seccomp.Traps{Denials: p.Denials, Writes: p.Mediated && (p.HasGuards() || p.MakesDirs)}
		// A sandbox without a state directory is the plain one, which leaves Linux's one listener to its command.
		traps.Liftable = p.HasListener && p.State != ""
		traps.Connects = traps.Liftable && !p.HostNetwork
		return spec, traps, nil
	}
	for {
		s, err := open(ctx, b.outlineSpec(hostDirs), getSpec)
		if more := hostDirsAfter[private.CauseOf(err)]; len(more) > len(hostDirs) {
			hostDirs = more
			continue
		}
		if err != nil {
			return nil, withRemedy(err)
		}
		s.info.Gaps = append(s.info.Gaps, backend.SkippedCaches(p, s.skippedCaches, "")...)
		if slices.Contains(hostDirs, "/proc") {
			const why = "parts of /proc are masked, so it is the host's own, " +
				"with the host's processes and their numbers; " + unmaskRemedy
			s.info.Gaps = append(s.info.Gaps, backend.Gap{Feature: plan.FeatureProcesses, Why: why})
		}
		return s, nil
	}
}

// outlineSpec returns nil if there is no Outline.
func (b Backend) outlineSpec(hostDirs []string) *specs.Spec {
	if b.Outline == nil {
		return nil
	}
	spec := outerSpec(b.Outline)
	for _, dir := range hostDirs {
		spec.BindHostDir(dir)
	}
	return spec
}

// leaveToMediator keeps the keeper from setting aside a config that the supervisor writes for the command.
func leaveToMediator(spec *specs.Spec, p *plan.Plan) {
	spec.Cordon.SetAside = slices.DeleteFunc(slices.Clone(spec.Cordon.SetAside), p.IsGitConfig)
}

// OpenSpec builds the sandbox that a spec describes, and starts no command.
func OpenSpec(ctx context.Context, spec *specs.Spec) (backend.Sandbox, error) {
	s, err := open(ctx, nil, func() (*specs.Spec, seccomp.Traps, error) {
		return spec, seccomp.Traps{}, spec.CheckSandbox(uint32(os.Geteuid()), uint32(os.Getegid()))
	})
	if err != nil {
		return nil, withRemedy(err)
	}
	return s, nil
}

// open calls getSpec while the keeper is starting. An error from getSpec comes before the keeper's,
// so that a mistake in the policy is reported on every host.
func open(
	ctx context.Context, outline *specs.Spec, getSpec func() (*specs.Spec, seccomp.Traps, error),
) (*sandbox, error) {
	k, startErr := startKeeper(outline)
	spec, traps, err := getSpec()
	if startErr != nil {
		return nil, cmp.Or(err, startErr)
	}
	s := &sandbox{keeper: k, traps: traps, Session: session.New(k.nsinit)}
	if err == nil {
		s.info.Homes, err = openHomes(spec)
	}
	if err != nil {
		k.conn.Hangup()
		s.Close()
		return nil, err
	}
	if err := s.build(ctx, spec); err != nil {
		defer home.Release(s.info.Homes)
		if s.Close().OOMKills > 0 {
			return nil, backend.ErrTooLittleMemory
		}
		return nil, err
	}
	return s, nil
}

// build has the keeper make the container, and then gives nsinit its restrictions.
func (s *sandbox) build(ctx context.Context, spec *specs.Spec) error {
	// Hanging up, unlike a kill, lets the keeper clean up.
	defer context.AfterFunc(ctx, s.keeper.conn.Hangup)()

	if spec.Cordon != nil && spec.Cordon.State != nil {
		s.state = state.Dir(spec.Cordon.State.Dir)
	}
	if err := s.keeper.request(spec); err != nil {
		return err
	}
	// This work overlaps with the keeper's.
	confine, err := compileRestrictions(spec, s.traps)
	if err != nil {
		return err
	}

	ready, err := s.keeper.await()
	if err != nil {
		return err
	}
	if !ready.InScope {
		s.cgroup = ready.Cgroups
	}
	s.InitPID = ready.InitPID
	s.info.Notices = gitNotices(ready.Git)
	s.skippedCaches = rawtext.Convert[string](ready.Skipped)
	s.info.Gaps = append(s.info.Gaps, session.LimitGaps(ready.Unenforced)...)
	if !confine.Landlock.IsZero() {
		s.info.LandlockABI = landlock.KernelABI()
	}
	confine.ByRlimit = ready.PidsByRlimit
	confine.DefaultPids = ready.DefaultPids
	s.Confine(private.Message{Confine: confine})
	// nsinit may meet a refusal by the host, after which another backend must still be possible.
	return s.Ready()
}

// compileRestrictions returns the parts of a spec that nsinit enforces.
func compileRestrictions(spec *specs.Spec, traps seccomp.Traps) (*private.Confine, error) {
	confine := &private.Confine{}
	if section := spec.Process.Landlock; section != nil {
		rules, warning, err := section.Fit(landlock.KernelABI())
		if err != nil {
			return nil, err
		}
		if warning != "" {
			logrus.Warn(warning)
		}
		confine.Landlock = rules
	}
	if r := spec.Linux.Resources; r != nil && r.Pids != nil && r.Pids.Limit != nil {
		confine.Pids = *r.Pids.Limit
	}
	if score := spec.Process.OOMScoreAdj; score != nil {
		confine.OOMScore = max(*score, 0) // libcontainer applies a lower one, to nsinit too.
	}
	profile := spec.Linux.Seccomp
	if profile == nil {
		return confine, nil
	}
	arch, err := seccomp.ParseArch(runtime.GOARCH)
	if err != nil {
		return nil, err
	}
	if confine.Seccomp, err = seccomp.Compile(profile, arch); err != nil {
		return nil, err
	}
	if traps.Any() {
		confine.Listening, err = seccomp.Listening(arch, profile, traps)
	}
	return confine, err
}
