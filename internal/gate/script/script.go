// Package script finds the programs that a command would run, in a shell's script too.
package script

import (
	"os/exec"
	"path"
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxSize is the longest argument that Linux takes.
	maxSize = 128 << 10
	// maxBrackets bounds the nesting of brackets, since each level takes kilobytes of the parser's stack.
	maxBrackets = 1000
	// maxDepth bounds the shells within shells.
	maxDepth = 8
)

var shells = []string{"sh", "bash", "dash", "zsh"}

// wrappers run a command that stands somewhere among their arguments.
var wrappers = []string{
	"sudo", "doas", "env", "command", "builtin", "exec",
	"nice", "nohup", "setsid", "stdbuf", "time", "timeout", "xargs", "find",
}

// Shell returns the program that runs a model's script. It prefers bash, since models write for that.
func Shell() string {
	if _, err := exec.LookPath("bash"); err == nil {
		return "bash"
	}
	return "sh"
}

// scriptOf returns the script of a command that is just a shell with one.
func scriptOf(args []string) (text string, isScript bool) {
	if len(args) != 3 || args[1] != "-c" && args[1] != "-lc" {
		return "", false
	}
	dir, name := path.Split(args[0])
	return args[2], slices.Contains(shells, name) && slices.Contains([]string{"", "/bin/", "/usr/bin/"}, dir)
}

// parse returns nil for a script that is malformed, or past the limits.
func parse(text string) *syntax.File {
	if len(text) > maxSize || nestsTooDeep(text) {
		return nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return nil
	}
	return file
}

func nestsTooDeep(text string) bool {
	depth := 0
	for _, c := range []byte(text) {
		switch c {
		case '(', '[', '{':
			depth++
			if depth > maxBrackets {
				return true
			}
		case ')', ']', '}':
			depth = max(0, depth-1)
		}
	}
	return false
}

// A Command is a program with its arguments.
type Command struct {
	Args []string
	// Globs says that the shell may put other words in the place of some.
	Globs bool
}

// Plain returns all that args would run, if that is certain: simple commands of
// literal words, joined by ; && || and |, that write no file by a redirection.
func Plain(args []string) (commands []Command, certain bool) {
	text, isScript := scriptOf(args)
	if !isScript {
		return []Command{{Args: args}}, len(args) > 0
	}
	// Shells and the parser disagree on where a line ends after these.
	isControl := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
	if strings.Contains(text, "\\\n") || strings.ContainsFunc(text, isControl) {
		return nil, false
	}
	file := parse(text)
	if file == nil {
		return nil, false
	}
	for pending := slices.Clone(file.Stmts); len(pending) > 0; {
		last := len(pending) - 1
		s := pending[last]
		pending = pending[:last]
		if s.Background || s.Coprocess || slices.ContainsFunc(s.Redirs, opensAFile) {
			return nil, false
		}
		switch c := s.Cmd.(type) {
		case *syntax.BinaryCmd:
			pending = append(pending, c.X, c.Y)
		case *syntax.CallExpr:
			command, known := literalCommand(c)
			if !known || len(c.Assigns) > 0 {
				return nil, false
			}
			commands = append(commands, command)
		default:
			return nil, false
		}
	}
	slices.Reverse(commands)
	return commands, len(commands) > 0
}

// opensAFile is false only for a redirection to stdout, stderr or /dev/null.
func opensAFile(r *syntax.Redirect) bool {
	if r.Word == nil || r.N != nil && r.N.Value != "1" && r.N.Value != "2" {
		return true
	}
	target := r.Word.Lit()
	toStream := r.Op == syntax.DplOut && (target == "1" || target == "2")
	toNull := (r.Op == syntax.RdrOut || r.Op == syntax.RdrIn) && target == "/dev/null"
	return !toStream && !toNull
}

// literalCommand returns a call's words, with an empty one in the place of each expansion.
// The command is known if it has no expansion, and no glob in its first word.
func literalCommand(call *syntax.CallExpr) (c Command, known bool) {
	known = true
	for i, word := range call.Args {
		text, globs, isLiteral := literal(word)
		c.Args = append(c.Args, text)
		c.Globs = c.Globs || globs
		if !isLiteral || i == 0 && globs {
			known = false
		}
	}
	return c, known
}

func literal(word *syntax.Word) (text string, globs, isLiteral bool) {
	isLiteral = true
	for _, part := range word.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text += unescape(part.Value, "")
			globs = globs || strings.ContainsAny(part.Value, "*?[{")
		case *syntax.SglQuoted:
			text += part.Value
			isLiteral = isLiteral && !part.Dollar
		case *syntax.DblQuoted:
			for _, inner := range part.Parts {
				lit, isLit := inner.(*syntax.Lit)
				if !isLit || part.Dollar {
					return "", false, false
				}
				text += unescape(lit.Value, "$`\"\\")
			}
		default:
			return "", false, false
		}
	}
	return text, globs, isLiteral
}

// unescape drops the backslash before each of special, or before anything if special is empty.
func unescape(text, special string) string {
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (special == "" || strings.IndexByte(special, text[i+1]) >= 0) {
			i++
		}
		out.WriteByte(text[i])
	}
	return out.String()
}

// Mentions reports whether args may run a command that matches, as far as their text
// shows: also in a substitution, in another shell, or behind sudo and its like.
// matches is given the program's name without its directory.
func Mentions(args []string, matches func(args []string) bool) bool {
	return mentions(args, matches, maxDepth)
}

func mentions(args []string, matches func([]string) bool, depth int) bool {
	args = slices.Clone(args)
	for i := range args {
		args[i] = path.Base(args[i])
		if matches(args[i:]) || depth > 0 && mentionsInScript(args[i:], matches, depth-1) {
			return true
		}
		if !slices.Contains(wrappers, args[0]) {
			break
		}
	}
	return false
}

// scriptIn is scriptOf for any way of giving a shell its script.
func scriptIn(args []string) string {
	const maxFlags = 8
	if args[0] == "eval" {
		return strings.Join(args[1:], " ")
	}
	follows := false
	for i := 1; i < min(len(args), maxFlags) && slices.Contains(shells, args[0]); i++ {
		isFlag := strings.HasPrefix(args[i], "-")
		if follows && !isFlag {
			return args[i]
		}
		follows = follows || isFlag && !strings.HasPrefix(args[i], "--") && strings.Contains(args[i], "c")
	}
	return ""
}

func mentionsInScript(args []string, matches func([]string) bool, depth int) (found bool) {
	text := scriptIn(args)
	if text == "" {
		return false
	}
	file := parse(text)
	if file == nil {
		// A shell runs the lines before a mistake, so any word may start a command.
		all := strings.FieldsFunc(text, func(r rune) bool {
			return unicode.IsSpace(r) || strings.ContainsRune(";&|()`'\"\\", r)
		})
		// Behind a wrapper, each word is tried in turn. The wrapper itself must not match.
		matchesWords := func(args []string) bool { return len(args) <= len(all) && matches(args) }
		return mentions(append([]string{"command"}, all...), matchesWords, 0)
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, isCall := node.(*syntax.CallExpr); isCall && !found {
			command, _ := literalCommand(call)
			found = mentions(command.Args, matches, depth)
		}
		return !found
	})
	return found
}
