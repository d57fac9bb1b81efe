package approval

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/shellword"
	"github.com/cordon-sandbox/cordon/internal/gate/patch"
	"github.com/cordon-sandbox/cordon/internal/gate/script"
	"github.com/cordon-sandbox/cordon/policy"
)

// Decision says what becomes of a command.
type Decision string

// The decisions.
const (
	Run    Decision = "run"
	Ask    Decision = "ask"
	Reject Decision = "reject"
)

// A Verdict is a Decision, and why.
type Verdict struct {
	Decision Decision `json:"decision"`
	Reason   string   `json:"reason"`
}

// A call is a Request on its way through a Gate.
type call struct {
	Request
	Verdict
	dir string
	// sharedOnly says that dir is one of the shared sandbox's own.
	sharedOnly bool
	// asked holds the flags that the Request wants, and allow those that it runs with.
	asked, allow      []string
	readOnly, outside bool
	notices           []string
	input             *input
	// fellBack says that dir is not the one that was asked for.
	fellBack bool

	// patch is nil for an ordinary command. malformed says that Reason is what is wrong with it.
	patch     patch.Patch
	malformed bool
	patchDir  string
	// files are the real paths that it changes, and beyond those that the sandbox cannot write.
	files, beyond []string
	// links tells of the names that lead elsewhere.
	links []string
}

func (c *call) rule(decision Decision, reason string) *call {
	c.Verdict = Verdict{decision, reason}
	return c
}

func (g *Gate) decide(ctx context.Context, r Request) (*call, error) {
	c := &call{Request: r}
	if len(r.Args) == 0 || r.Timeout < 0 {
		return c.rule(Reject, "there is no command, or its timeout is negative"), nil
	}
	patchCall, err := script.Patch(r.Args)
	if err != nil {
		return c.rule(Reject, err.Error()), nil
	}
	args := r.Args
	if patchCall != nil {
		if c.patch, err = patch.Parse(patchCall.Text); err != nil {
			c.malformed = true
			return c.rule(Reject, err.Error()), nil
		}
		args = script.PatchPrograms[:1]
	}
	c.Verdict, c.readOnly = g.byRules(args, c.patch != nil)
	if c.Decision == Reject {
		return c, nil
	}
	if err := g.locate(ctx, c); err != nil {
		return c, err
	}
	if c.asked, err = anchorFlags(r.Allow, c.dir); err != nil {
		return c.rule(Reject, err.Error()), nil
	}
	if c.allow = c.asked; patchCall != nil {
		if err := g.locatePatch(ctx, c, patchCall.Dir); err != nil || c.malformed {
			return c, err
		}
	}
	return g.settle(c), nil
}

// byRules goes by the words alone. It leaves the Decision empty where a patch's paths settle it.
func (g *Gate) byRules(args []string, isPatch bool) (v Verdict, readOnly bool) {
	if prefix := mentioned(args, g.rules.Reject); prefix != nil {
		return Verdict{Reject, "a rule rejects " + shellword.Join(prefix)}, false
	}
	if prefix := mentioned(args, g.rules.Ask); prefix != nil {
		return Verdict{Ask, "a rule asks before " + shellword.Join(prefix)}, false
	}
	if mode := g.rules.Mode; mode != policy.ModeSuggest && mode != policy.ModeAutoEdit {
		return Verdict{Run, fmt.Sprintf("the mode %s runs it in the sandbox", mode)}, false
	}
	commands, certain := script.Plain(args)
	doubtful := slices.DeleteFunc(slices.Clone(commands), g.isAllowed)
	switch harmless := certain && !slices.ContainsFunc(doubtful, func(c script.Command) bool { return !c.Harmless() }); {
	case harmless && len(doubtful) == len(commands):
		return Verdict{Run, "it is known to be harmless, and runs read-only"}, true
	case harmless:
		return Verdict{Run, "a rule allows it"}, false
	case isPatch && g.rules.Mode == policy.ModeAutoEdit:
		return Verdict{}, false
	case isPatch:
		return Verdict{Ask, "it changes files"}, false
	default:
		return Verdict{Ask, "it is not known to be harmless"}, false
	}
}

func hasPrefix(args []string, prefix policy.Prefix) bool {
	return len(prefix) > 0 && len(args) >= len(prefix) && slices.Equal(args[:len(prefix)], prefix)
}

func (g *Gate) isAllowed(c script.Command) bool {
	return slices.ContainsFunc(g.rules.Allow, func(prefix policy.Prefix) bool { return hasPrefix(c.Args, prefix) })
}

// mentioned returns the first of prefixes that args may run, or nil.
func mentioned(args []string, prefixes []policy.Prefix) (found policy.Prefix) {
	if len(prefixes) == 0 {
		return nil
	}
	script.Mentions(args, func(command []string) bool {
		for _, prefix := range prefixes {
			if len(prefix) > 0 && command[0] == path.Base(prefix[0]) && (len(prefix) == 1 || hasPrefix(command[1:], prefix[1:])) {
				found = prefix
				return true
			}
		}
		return false
	})
	return found
}

// settle adds what depends on paths, on what is asked for, and on earlier answers.
func (g *Gate) settle(c *call) *call {
	switch {
	case len(c.asked) > 0:
		c.rule(Ask, "it asks for more permissions").readOnly = false
	case c.Decision == "" && len(c.beyond) == 0:
		c.rule(Run, "the patch stays in the writable folders")
	case c.Decision == "":
		c.rule(Ask, "the sandbox will refuse a part of the patch: "+shellword.Join(c.beyond[:min(len(c.beyond), 3)]))
	}
	if allow, remembered := g.memory.recall(c); remembered {
		c.allow = allow
		return c.rule(Run, "it was approved for always")
	}
	if c.Decision == Ask && g.rules.Mode == policy.ModeNever {
		return c.rule(Reject, c.Reason+", and the mode never asks nobody")
	}
	return c
}

// locate settles the working directory, before anyone is shown it.
func (g *Gate) locate(ctx context.Context, c *call) error {
	written := g.options.Dir
	if c.Dir != "" {
		written = paths.Anchor(c.Dir, g.options.Dir)
	}
	resolved, err := filepath.EvalSymlinks(written)
	info, statErr := os.Stat(resolved)
	usable := err == nil && statErr == nil && info.IsDir()
	// A fresh sandbox would show its working directory, even one in the host's /tmp.
	if usable && resolved != g.options.Dir && !paths.Within(resolved, g.workspace) {
		found, err := g.fresh(ctx, nil, g.workspace).Resolve(resolved)
		if err != nil {
			return err
		}
		usable = found.Paths[0].Visible
	}
	switch {
	case usable:
		c.dir = resolved
	case g.options.Share && !c.readOnly && len(c.Allow) == 0 && g.sharedHas(ctx, written):
		c.dir, c.sharedOnly = written, true
	default:
		c.dir, c.fellBack = g.workspace, true
		c.notices = append(c.notices, fmt.Sprintf("the sandbox has no folder %s, so the command starts in the workspace", shellword.Quote(written)))
	}
	return nil
}

func (c *call) fail(why string) { c.rule(Reject, why).malformed = true }

func (g *Gate) locatePatch(ctx context.Context, c *call, cd string) error {
	// From the workspace, its names would be other files'.
	if c.fellBack {
		c.notices = nil
		c.fail("Failed to enter " + c.Dir + ": the sandbox has no such folder")
		return nil
	}
	c.patchDir = c.dir
	if cd != "" {
		c.patchDir = patch.Anchor(cd, c.dir)
	}
	var asked []string
	for _, written := range c.patch.Paths() {
		// Removing a link writes its directory, and updating it the file behind it.
		file := patch.Anchor(written, c.patchDir)
		dir, _ := filepath.Split(file)
		asked = append(asked, file, dir)
	}
	cmd := g.fresh(ctx, nil, g.workspace)
	cmd.Policy, _ = widen(cmd.Policy, c.asked) // they were checked
	found, err := cmd.Resolve(asked...)
	if err != nil {
		return err
	}
	for i := 0; i+1 < len(found.Paths); i += 2 {
		file, dir := found.Paths[i], found.Paths[i+1]
		name := filepath.Join(dir.Real, filepath.Base(asked[i]))
		if c.files = append(c.files, file.Real, name); !file.Writable || name != file.Real && !dir.Writable {
			c.beyond = append(c.beyond, file.Real)
		}
		if file.Real != filepath.Clean(asked[i]) {
			c.links = append(c.links, shellword.Quote(filepath.Clean(asked[i]))+" leads to "+shellword.Quote(file.Real))
		}
		if file.Private && (!g.options.Share || len(c.asked) > 0) {
			c.fail("Failed to write " + file.Real + ": the sandbox has a folder of its own there, which would end with the patch; --write opens the host's")
		}
	}
	return nil
}
