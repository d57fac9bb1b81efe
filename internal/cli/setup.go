package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/base/outfile"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/shell"
	"github.com/cordon-sandbox/cordon/internal/shell/claudecode"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
)

type setupOptions struct {
	remove, dryRun bool
	host           hostfs.Host
	// file is Claude Code's settings.json.
	file string
}

func setupCommand() *cli.Command {
	o := &setupOptions{}
	return &cli.Command{
		Name:      "setup",
		Category:  agentsCategory,
		Usage:     "have Claude Code run each of its commands through cordon-shell",
		UsageText: "cordon setup claude [--remove] [--dry-run]",
		Description: "It shows the change to your settings.json, and then makes it. Claude Code itself, its file " +
			"tools, and\nyour hooks and MCP servers stay outside the sandbox.",
		HideHelpCommand: true,
		Args:            true,
		Flags: []cli.Flag{
			flags.Switch("remove", "take the setting out again", &o.remove),
			flags.Switch("dry-run", "show the change, and write nothing", &o.dryRun),
		},
		OnUsageError: flags.OnUsageError,
		Action: func(c *cli.Context) error {
			switch {
			case c.NArg() != 1 || c.Args().First() != "claude":
				return errors.New("setup knows one agent, as in `cordon setup claude`; " +
					"`cordon agent NAME` confines any other as a whole")
			case runtime.GOOS != "linux" && !o.remove:
				return errShellNeedsLinux
			case supervisor.InSandbox():
				return errors.New("your settings cannot be changed from inside a sandbox")
			}
			return o.run()
		},
	}
}

func (o *setupOptions) run() error {
	o.host = hostfs.Current("")
	if o.file = o.host.Path("$CLAUDE_CONFIG_DIR/settings.json"); o.file == "" {
		return errors.New("there is no home folder to find Claude Code's settings in; set CLAUDE_CONFIG_DIR")
	}
	settings, err := claudecode.ReadSettings(o.file)
	if err == nil && o.remove {
		err = o.takeOut(settings)
	} else if err == nil {
		err = o.putIn(settings)
	}
	if err != nil {
		return fmt.Errorf("%s is left as it was: %w", o.file, err)
	}
	return nil
}

func (o *setupOptions) putIn(settings claudecode.Settings) error {
	old := settings.Prefix()
	switch {
	case old != "" && filepath.Base(old) != shell.Program:
		return fmt.Errorf("it sets %s to %.200q, and Claude Code takes only one; remove that first",
			claudecode.PrefixVariable, old)
	case settings.HasOwnSandbox():
		return errors.New("it turns on Claude Code's own sandbox, inside which cordon cannot start; " +
			"move its rules to your policy file, and set sandbox.enabled to false")
	}
	link, exists, err := findShellLink(o.host)
	if err != nil {
		return err
	}
	text, err := settings.WithPrefix(link)
	if err != nil {
		return err
	}
	if old == link && exists {
		printLine("%s has Claude Code use %s already.", o.file, link)
		return nil
	}
	o.showChange(old, link)
	if !exists {
		printLine("%s becomes a link to %s.", link, o.host.Executable)
	}
	if o.dryRun {
		return nil
	}
	if !exists {
		if err := makeLink(link, o.host.Executable); err != nil {
			return err
		}
	}
	return o.write(text, "Restart Claude Code, and its commands run in a sandbox. `--remove` takes this back.")
}

func (o *setupOptions) takeOut(settings claudecode.Settings) error {
	old := settings.Prefix()
	if filepath.Base(old) != shell.Program {
		printLine("%s does not name %s, so there is nothing to remove.", o.file, shell.Program)
		return nil
	}
	o.showChange(old, "")
	if o.dryRun {
		return nil
	}
	return o.write(settings.WithoutPrefix(), "Restart Claude Code, and its commands run unconfined.")
}

func (o *setupOptions) showChange(old, next string) {
	printLine(`In %s, under "env":`, o.file)
	if old != "" && old != next {
		printLine("- %q: %q", claudecode.PrefixVariable, old)
	}
	if next != "" {
		printLine("+ %q: %q", claudecode.PrefixVariable, next)
	}
}

func (o *setupOptions) write(text []byte, then string) error {
	if err := outfile.Replace(o.file, text); err != nil {
		return err
	}
	printLine("Written. %s", then)
	return nil
}

func printLine(format string, values ...any) {
	fmt.Fprintln(os.Stdout, rawtext.Printable(fmt.Sprintf(format, values...)))
}

// findShellLink returns the link to this cordon that was installed with it, or else one in ~/.local/bin. It passes
// over a link in a checkout, which a confined command could replace.
func findShellLink(host hostfs.Host) (path string, exists bool, err error) {
	self, err := os.Stat(host.Executable)
	if err != nil {
		return "", false, fmt.Errorf("find cordon's own program: %w", err)
	}
	leadsHere := func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && os.SameFile(info, self)
	}
	inPath, _ := exec.LookPath(shell.Program) // The other places are tried next.
	for _, link := range []string{inPath, filepath.Join(filepath.Dir(host.Executable), shell.Program)} {
		checkout, inCheckout := hostfs.EnclosingCheckout(filepath.Dir(link))
		if filepath.IsAbs(link) && leadsHere(link) && (!inCheckout || host.IsTooWide(checkout.Top)) {
			return link, true, nil
		}
	}
	path = host.Path("~/.local/bin/" + shell.Program)
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() != os.ModeSymlink && !leadsHere(path) {
		return "", false, fmt.Errorf("%s is in the way of a link to cordon; remove it", path)
	}
	return path, leadsHere(path), nil
}

// makeLink replaces a link that is at path.
func makeLink(path, target string) error {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.RemoveAll(path)); err != nil {
		return err
	}
	return os.Symlink(target, path)
}
