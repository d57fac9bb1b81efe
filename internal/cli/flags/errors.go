package flags

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/urfave/cli/v2"
	"github.com/xrash/smetrics"
)

// Go's flag package has no typed errors, so this file is the one place that reads its wording.

// OnUsageError is the cli.OnUsageErrorFunc of most subcommands.
func OnUsageError(c *cli.Context, err error, _ bool) error {
	return UsageError(err, c.Command.HelpName, c.Command.Flags)
}

// UsageError rewords an error of Go's flag package as cordon spells its flags.
func UsageError(err error, command string, known []cli.Flag) error {
	message := err.Error()
	invalid := regexp.MustCompile(`(?s)^invalid value ".*" for flag -([\w-]+): (.*)`).FindStringSubmatch(message)
	if name, unknown := Unknown(err); unknown {
		message = "unknown flag " + Dashed(name)
		if meant := Nearest(name, visibleNames(known)); meant != "" {
			return fmt.Errorf("%s; did you mean %s?", message, Dashed(meant))
		}
	} else if name, found := strings.CutPrefix(message, "flag needs an argument: -"); found {
		message = Dashed(name) + " needs a value"
	} else if invalid != nil {
		message = Dashed(invalid[1]) + ": " + invalid[2]
	}
	return fmt.Errorf("%s; see `%s --help`", message, command)
}

// Unknown returns the name of the flag, if err is the flag package's refusal of one that it does not know.
func Unknown(err error) (name string, unknown bool) {
	return strings.CutPrefix(err.Error(), "flag provided but not defined: -")
}

// Dashed spells a flag's name as it is typed.
func Dashed(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}

func visibleNames(known []cli.Flag) []string {
	var names []string
	for _, flag := range known {
		if flag.(cli.VisibleFlag).IsVisible() {
			names = append(names, flag.Names()[0])
		}
	}
	return names
}

// Nearest returns the known word that typed is a likely typo of, or "".
func Nearest(typed string, known []string) string {
	const maxEdits, longest = 2, 40
	nearest := ""
	fewest := min(maxEdits, len(typed)/3) + 1
	for _, word := range known {
		edits := smetrics.WagnerFischer(typed[:min(len(typed), longest)], word, 1, 1, 1)
		if len(word) >= 3 && strings.HasPrefix(typed, word) {
			edits = min(edits, maxEdits) // This catches a word that is spelt out, as in --network.
		}
		if edits < fewest {
			nearest, fewest = word, edits
		}
	}
	return nearest
}
