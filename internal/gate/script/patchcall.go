package script

import (
	"errors"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/cordon-sandbox/cordon/internal/gate/patch"
)

// PatchPrograms are the names of the tool that applies a patch.
var PatchPrograms = []string{"apply_patch", "applypatch"}

// A PatchCall is a command that does nothing but apply a patch.
type PatchCall struct {
	Text string
	// Dir is where the script changes to first, or empty.
	Dir string
}

// Patch recognises a command that only applies a patch. It returns an error for one that
// means a patch and cannot be run.
func Patch(args []string) (_ PatchCall, isPatch bool, err error) {
	text, isScript := scriptOf(args)
	switch {
	case len(args) == 0:
		return PatchCall{}, false, nil
	case slices.Contains(PatchPrograms, args[0]) && len(args) == 2:
		return PatchCall{Text: args[1]}, true, nil
	case slices.Contains(PatchPrograms, args[0]):
		return PatchCall{}, false, errors.New(args[0] + " takes the patch as its one argument")
	case patch.Begins(args[0]), isScript && patch.Begins(text):
		return PatchCall{}, false, errors.New("a patch is no command; give it to apply_patch")
	case !isScript:
		return PatchCall{}, false, nil
	}
	// The here-document is cut out first, since it may be too large for the parser.
	head, rest, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if end := strings.LastIndexByte(rest, '\n'); end >= 0 {
		body, delimiter := rest[:end], rest[end+1:]
		ends := func(line string) bool { return strings.TrimSuffix(line, "\r") == delimiter }
		call, dir := soleCall(strings.TrimSuffix(head, "\r") + "\n" + delimiter + "\n")
		if call != nil && takesOnlyAHeredoc(call) && !slices.ContainsFunc(strings.Split(body, "\n"), ends) {
			return PatchCall{Text: body, Dir: dir}, true, nil
		}
	}
	if call, dir := soleCall(text); call != nil && len(call.Redirs) == 0 {
		if command := words(call); len(command) == 2 {
			return PatchCall{Text: command[1], Dir: dir}, true, nil
		}
	}
	return PatchCall{}, false, nil
}

// soleCall returns the statement that calls the tool, if a script has no more than that and a cd.
func soleCall(text string) (call *syntax.Stmt, dir string) {
	file := parse(text)
	if file == nil || len(file.Stmts) != 1 {
		return nil, ""
	}
	call = file.Stmts[0]
	if both, isPair := call.Cmd.(*syntax.BinaryCmd); isPair && both.Op == syntax.AndStmt && !call.Background {
		cd := words(both.X)
		if len(cd) != 2 || cd[0] != "cd" || len(both.X.Redirs) > 0 {
			return nil, ""
		}
		dir = cd[1]
		if dir == "" || dir[0] == '-' || dir[0] == '~' {
			return nil, "" // Only the shell knows where these lead.
		}
		call = both.Y
	}
	if command := words(call); len(command) == 0 || !slices.Contains(PatchPrograms, command[0]) {
		return nil, ""
	}
	return call, dir
}

// words returns nil for a statement that is no simple command of literal words.
func words(s *syntax.Stmt) []string {
	call, isCall := s.Cmd.(*syntax.CallExpr)
	if !isCall || len(call.Assigns) > 0 || s.Background || s.Negated {
		return nil
	}
	if command, known := literalCommand(call); known && !command.Globs {
		return command.Args
	}
	return nil
}

func takesOnlyAHeredoc(s *syntax.Stmt) bool {
	return len(words(s)) == 1 && len(s.Redirs) == 1 && s.Redirs[0].Op == syntax.Hdoc && s.Redirs[0].N == nil
}
