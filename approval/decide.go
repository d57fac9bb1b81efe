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
	// dir is the directory that the command starts in.
	dir string
	// sharedOnly says that dir exists only in the shared sandbox.
	sharedOnly bool
	// fellBack says that dir is the workspace, since the requested one is missing.
	fellBack bool
	// asked holds the flags that the Request wants, and allow those that it runs with.
	asked, allow []string
	// readOnly says that it may write nothing, and outside that it runs with no sandbox.
	readOnly, outside bool
	notices           []string
	input             *input

	// patch is nil for an ordinary command.
	patch    patch.Patch
	patchDir string
	// malformed says that the patch cannot be applied, for the Verdict's Reason.
	malformed bool
	// files are the real paths that the patch changes, and unwritable those that the sandbox cannot write.
	files, unwritable []string
	// links has a note on each of the patch's paths that leads elsewhere.
	links []string
}

// rule sets the Verdict, and returns c.
func (c *call) rule(decision Decision, reason string) *call {
	c.Verdict = Verdict{Decision: decision, Reason: reason}
	return c
}

func (g *Gate) decide(ctx context.Context, r Request) (*call, error) {
	c := &call{Request: r}
	if len(r.Args) == 0 || r.Timeout < 0 {
		return c.rule(Reject, "there is no command, or its timeout is negative"), nil
	}
	patchCall, isPatch, err := script.Patch(r.Args)
	if err != nil {
		return c.rule(Reject, err.Error()), nil
	}
	args := r.Args
	if isPatch {
		if c.patch, err = patch.Parse(patchCall.Text); err != nil {
			c.rejectPatch(err.Error())
			return c, nil
		}
		args = script.PatchPrograms[:1]
	}
	c.Verdict, c.readOnly = g.byRules(args, isPatch)
	if c.Decision == Reject {
		return c, nil
	}
	if err := g.locate(ctx, c); err != nil {
		return c, err
	}
	if c.asked, err = anchorFlags(r.Allow, c.dir); err != nil {
		return c.rule(Reject, err.Error()), nil
	}
	c.allow = c.asked
	if isPatch {
		if err := g.locatePatch(ctx, c, patchCall.Dir); err != nil || c.malformed {
			return c, err
		}
	}
	return g.finishVerdict(c), nil
}

// byRules decides from the command's words alone. It leaves the Decision empty where
// that depends on a patch's paths.
func (g *Gate) byRules(args []string, isPatch bool) (v Verdict, readOnly bool) {
	if prefix := mentioned(args, g.rules.Reject); prefix != nil {
		return Verdict{Decision: Reject, Reason: "a rule rejects " + shellword.Join(prefix)}, false
	}
	if prefix := mentioned(args, g.rules.Ask); prefix != nil {
		return Verdict{Decision: Ask, Reason: "a rule asks before " + shellword.Join(prefix)}, false
	}
	if mode := g.rules.Mode; mode != policy.ModeSuggest && mode != policy.ModeAutoEdit {
		return Verdict{Decision: Run, Reason: fmt.Sprintf("the mode %s runs it in the sandbox", mode)}, false
	}
	commands, certain := script.Plain(args)
	unlisted := slices.DeleteFunc(slices.Clone(commands), g.isAllowed)
	harmless := certain && !slices.ContainsFunc(unlisted, func(c script.Command) bool { return !c.Harmless() })
	switch {
	case harmless && len(unlisted) == len(commands):
		return Verdict{Decision: Run, Reason: "it is known to be harmless, and runs read-only"}, true
	case harmless:
		return Verdict{Decision: Run, Reason: "a rule allows it"}, false
	case isPatch && g.rules.Mode == policy.ModeAutoEdit:
		return Verdict{}, false
	case isPatch:
		return Verdict{Decision: Ask, Reason: "it changes files"}, false
	default:
		return Verdict{Decision: Ask, Reason: "it is not known to be harmless"}, false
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
			sameProgram := len(prefix) > 0 && command[0] == path.Base(prefix[0])
			if sameProgram && (len(prefix) == 1 || hasPrefix(command[1:], prefix[1:])) {
				found = prefix
				return true
			}
		}
		return false
	})
	return found
}

// finishVerdict adds what depends on paths, on what is asked for, and on earlier answers.
func (g *Gate) finishVerdict(c *call) *call {
	switch {
	case len(c.asked) > 0:
		c.rule(Ask, "it asks for more permissions")
		c.readOnly = false
	case c.Decision == "" && len(c.unwritable) == 0:
		c.rule(Run, "the patch stays in the writable folders")
	case c.Decision == "":
		shown := c.unwritable[:min(len(c.unwritable), 3)]
		c.rule(Ask, "the sandbox will refuse a part of the patch: "+shellword.Join(shown))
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

// locate resolves the working directory, so that a question shows the real one.
func (g *Gate) locate(ctx context.Context, c *call) error {
	written := g.options.Dir
	if c.Dir != "" {
		written = paths.Anchor(c.Dir, g.options.Dir)
	}
	resolved, err := filepath.EvalSymlinks(written)
	info, statErr := os.Stat(resolved)
	usable := err == nil && statErr == nil && info.IsDir()
	// A sandbox always shows its working directory, so one that is hidden, as in the
	// host's /tmp, must not become that.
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
		c.dir = written
		c.sharedOnly = true
	default:
		c.dir = g.workspace
		c.fellBack = true
		c.notices = append(c.notices,
			"the sandbox has no folder "+shellword.Quote(written)+", so the command starts in the workspace")
	}
	return nil
}

func (c *call) rejectPatch(why string) {
	c.rule(Reject, why)
	c.malformed = true
}

// locatePatch finds the files that a patch changes. cd is where its script changes to first.
func (g *Gate) locatePatch(ctx context.Context, c *call, cd string) error {
	// From the workspace, the patch's relative paths would name other files.
	if c.fellBack {
		c.notices = nil
		c.rejectPatch("Failed to enter " + c.Dir + ": the sandbox has no such folder")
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
	cmd.Policy, _ = widen(cmd.Policy, c.asked) // The flags were checked already.
	found, err := cmd.Resolve(asked...)
	if err != nil {
		return err
	}
	for i := 0; i+1 < len(found.Paths); i += 2 {
		file, dir := found.Paths[i], found.Paths[i+1]
		name := filepath.Join(dir.Real, filepath.Base(asked[i]))
		c.files = append(c.files, file.Real, name)
		if !file.Writable || name != file.Real && !dir.Writable {
			c.unwritable = append(c.unwritable, file.Real)
		}
		if written := filepath.Clean(asked[i]); written != file.Real {
			c.links = append(c.links, shellword.Quote(written)+" leads to "+shellword.Quote(file.Real))
		}
		if file.Private && (!g.options.Share || len(c.asked) > 0) {
			c.rejectPatch("Failed to write " + file.Real + ": the sandbox has a folder of its own there, " +
				"which would end with the patch; --write opens the host's")
		}
	}
	return nil
}
