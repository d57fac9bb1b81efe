package specs

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
)

// escaped returns s, or an escaped copy if JSON would mangle one of its strings.
func (s *Spec) escaped() *Spec {
	valid := true
	escaped := s.mapRawText(func(text string) string {
		valid = valid && utf8.ValidString(text)
		return rawtext.Escape(text)
	})
	if valid {
		return s
	}
	if escaped.Cordon == nil {
		escaped.Cordon = &Extension{Version: ExtensionVersion}
	}
	escaped.Cordon.Escaped = true
	return escaped
}

func (s *Spec) unescape() error {
	if !s.Cordon.Escaped {
		return nil
	}
	var errs []error
	*s = *s.mapRawText(func(text string) string {
		raw, err := rawtext.Unescape(text)
		errs = append(errs, err)
		return raw
	})
	s.Cordon.Escaped = false
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("cordon.escaped is set: %w", err)
	}
	return nil
}

// mapRawText returns a copy of s with f applied to each string that comes from
// a command line, an environment or a file system.
func (s *Spec) mapRawText(f func(string) string) *Spec {
	each := func(list []string) []string {
		list = slices.Clone(list)
		for i := range list {
			list[i] = f(list[i])
		}
		return list
	}
	out := *s
	out.Mounts = slices.Clone(s.Mounts)
	for i, m := range s.Mounts {
		out.Mounts[i].Source = f(m.Source)
		out.Mounts[i].Destination = f(m.Destination)
		out.Mounts[i].Options = each(m.Options)
	}
	if s.Cordon != nil {
		out.Cordon = new(*s.Cordon)
		out.Cordon.ClosedDirs = each(s.Cordon.ClosedDirs)
		out.Cordon.Pins = each(s.Cordon.Pins)
		out.Cordon.SetAside = each(s.Cordon.SetAside)
		if state := s.Cordon.State; state != nil {
			out.Cordon.State = &State{Dir: f(state.Dir), Workspace: f(state.Workspace)}
		}
		out.Cordon.Checkouts = nil
		for _, checkout := range s.Cordon.Checkouts {
			out.Cordon.Checkouts = append(out.Cordon.Checkouts, checkout.mapPaths(f))
		}
		out.Cordon.Symlinks = nil
		for _, link := range s.Cordon.Symlinks {
			out.Cordon.Symlinks = append(out.Cordon.Symlinks, Symlink{Path: f(link.Path), Target: f(link.Target)})
		}
	}
	if s.Process == nil {
		return &out
	}
	out.Process = new(*s.Process)
	out.Process.Args = each(s.Process.Args)
	out.Process.Env = each(s.Process.Env)
	out.Process.Cwd = f(s.Process.Cwd)
	if s.Process.Landlock != nil {
		out.Process.Landlock = new(*s.Process.Landlock)
		rules := slices.Clone(s.Process.Landlock.Rules.PathBeneath)
		for i := range rules {
			rules[i].Paths = each(rules[i].Paths)
		}
		out.Process.Landlock.Rules.PathBeneath = rules
	}
	return &out
}
