package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	"github.com/cordon-sandbox/cordon/report"
)

// otherNames are words that people type for a subcommand, and that no common program has as its name.
var otherNames = map[string]string{
	"version": "--version",
	"stop":    "down",
	"apply":   "changes apply",
	"discard": "changes discard",
}

func unknownSubcommand(c *cli.Context) error {
	if !c.Args().Present() {
		return cli.ShowAppHelp(c)
	}
	typed := c.Args().First()
	var names []string
	for _, subcommand := range c.App.VisibleCommands() {
		names = append(names, subcommand.Name)
	}
	meant := otherNames[typed]
	if meant == "" {
		meant = flags.Nearest(typed, names)
	}
	if meant != "" {
		return fmt.Errorf(
			"%q is not a verb of cordon; did you mean `cordon %s`? To run it in a sandbox, put -- before it",
			typed, meant)
	}
	return fmt.Errorf("%q is not a verb of cordon; to run it in a sandbox, put -- before it", typed)
}

// explainNotFound adds to the error for a missing program the mistake that is likely behind it.
// args are the command's, and line is all of cordon's.
func explainNotFound(err error, args, line []string) error {
	program := args[0]
	followsDashes := line[len(line)-len(args)-1] == "--"
	a := newApp()
	a.Commands = a.allSubcommands(nil)
	isSubcommand := a.Command(program) != nil
	switch name, _, assigns := strings.Cut(program, "="); {
	case !followsDashes && isSubcommand:
		return fmt.Errorf("%w; if you meant the verb, it comes before the flags: `cordon %s …`", err, program)
	case !followsDashes && slices.Contains(args, "--"):
		return fmt.Errorf(
			"%w; it stands before --, and each flag takes one value, so repeat the flag or quote a glob", err)
	case assigns && !strings.ContainsAny(name, "/ "):
		// The value is left out, since it may be a secret.
		return report.WithCode(report.CodeNotFound, errors.New(name+"=…: command not found; --env sets a variable"))
	case len(args) == 1 && strings.ContainsAny(program, " ;|"):
		return fmt.Errorf("%w; cordon starts no shell, so for a script pass sh -c SCRIPT", err)
	default:
		return err
	}
}
