package shell

import (
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/ipc/control"
)

// Program is the name of the link to cordon.
const Program = "cordon-shell"

// A Call is a command line of cordon-shell.
type Call struct {
	// Options are those for the shell, without -c.
	Options []string
	Script  string
	// Parameters become $0, $1 and so on.
	Parameters []string
	// Bare says that the script was the only argument.
	Bare bool
}

// plainOptions are the letters that sh, bash and zsh all take, and that need no value.
const plainOptions = "celuvx"

// Parse takes the arguments after the program's name.
func Parse(args []string) (Call, error) {
	if len(args) == 1 && !strings.HasPrefix(args[0], "-") {
		return Call{Script: args[0], Bare: true}, nil
	}
	var call Call
	hasScript := false
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		word := args[0]
		args = args[1:]
		if word == "--" {
			break
		}
		if word == "--login" {
			word = "-l"
		}
		if strings.Trim(word[1:], plainOptions) != "" {
			return Call{}, control.BadRequest("%s has no option %.80q; it takes -c, and -e, -l, -u, -v and -x; "+
				"its rules come from your policy file", Program, word)
		}
		hasScript = hasScript || strings.Contains(word, "c")
		if others := strings.ReplaceAll(word, "c", ""); others != "-" {
			call.Options = append(call.Options, others)
		}
	}
	if !hasScript || len(args) == 0 {
		return Call{}, control.BadRequest("no script given; write `%s -c 'make test'`", Program)
	}
	call.Script, call.Parameters = args[0], args[1:]
	return call, nil
}

// Args returns the command that has program run the call.
func (call Call) Args(program string) []string {
	args := slices.Concat([]string{program}, call.Options, []string{"-c"})
	if strings.HasPrefix(call.Script, "-") || strings.HasPrefix(call.Script, "+") {
		args = append(args, "--")
	}
	return slices.Concat(args, []string{call.Script}, call.Parameters)
}
