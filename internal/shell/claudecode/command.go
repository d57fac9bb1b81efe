// Package claudecode knows how Claude Code calls the program that PrefixVariable names, and edits
// the settings that name it.
package claudecode

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/gate/script"
)

// PrefixVariable names a program to which Claude Code hands each script, as its one argument.
const PrefixVariable = "CLAUDE_CODE_SHELL_PREFIX"

// A script of the model's has the form "source SNAPSHOT… && … && eval COMMAND && pwd -P >| FILE".
const (
	afterSnapshot = " 2>/dev/null || true && "
	beforeCommand = "&& eval "
	beforeDirFile = " && pwd -P >| "
)

// A Command is a script that Claude Code has made for one of the model's commands.
type Command struct {
	// Snapshot is the file with the user's aliases, functions and PATH, or "".
	Snapshot string
	// Body is the script without its use of Snapshot and DirFile.
	Body string
	// Typed is what the model wrote.
	Typed string
	// DirFile is where Claude Code looks for the folder in which the next command is to start.
	DirFile string
}

// ParseCommand takes a script apart. Since cordon reads Snapshot and writes DirFile on the host, each must be
// a path that Claude Code would choose. configDir is Claude Code's own folder.
func ParseCommand(text, configDir string, getenv func(string) string) (c Command, ok bool) {
	end := strings.LastIndex(text, beforeDirFile)
	if end < 0 {
		return c, false
	}
	c.Body, c.DirFile = text[:end], onlyWord(text[end+len(beforeDirFile):])
	tempDirs := []string{getenv("CLAUDE_CODE_TMPDIR"), getenv("TMPDIR"), "/tmp"}
	if !isFileIn(c.DirFile, `claude-\w+-cwd`, tempDirs...) {
		return Command{}, false
	}
	first, rest, found := strings.Cut(c.Body, afterSnapshot)
	if path, isSourced := strings.CutPrefix(first, "source "); found && isSourced {
		if path = onlyWord(path); isFileIn(path, `snapshot-[\w-]+\.sh`, filepath.Join(configDir, "shell-snapshots")) {
			c.Snapshot, c.Body = path, rest
		}
	}
	c.Typed = c.Body
	if _, evaluated, found := strings.Cut(c.Body, beforeCommand); found {
		c.Typed = cmp.Or(onlyWord(evaluated), c.Body)
	}
	return c, true
}

// onlyWord returns the value of a shell's word, or "" if text is not one literal word.
func onlyWord(text string) string {
	if command, found := script.Last(": " + text); found && len(command.Args) == 2 && command.Args[0] == ":" {
		return command.Args[1]
	}
	return ""
}

// isFileIn reports whether path has a name that matches pattern, and lies directly in one of dirs.
func isFileIn(path, pattern string, dirs ...string) bool {
	isParent := func(dir string) bool { return filepath.IsAbs(dir) && path == filepath.Join(dir, filepath.Base(path)) }
	return slices.ContainsFunc(dirs, isParent) && regexp.MustCompile("^"+pattern+"$").MatchString(filepath.Base(path))
}

// Shell returns the name of the shell that the script was written for, or "" if any will do.
func (c Command) Shell() string {
	if strings.HasPrefix(filepath.Base(c.Snapshot), "snapshot-zsh-") {
		return "zsh"
	}
	return ""
}

// ProjectDir returns the folder that Claude Code was started in, or "" if it does not name its process.
func ProjectDir(getenv func(string) string) (string, error) {
	pid, err := strconv.Atoi(getenv("CLAUDE_PID"))
	if err != nil {
		return "", nil //nolint:nilerr // An older Claude Code has no such variable.
	}
	return os.Readlink("/proc/" + strconv.Itoa(pid) + "/cwd")
}

// RoleVariable tells the programs of the user's settings from the model's commands.
const RoleVariable = "AI_AGENT"

// IsUsersOwn reports whether text is a hook, a status line or an MCP server that Claude Code starts through
// a prefix named program. Only the environment can say yes, and the model has no say in that. Any doubt is a no.
func IsUsersOwn(program, text string, getenv func(string) string) bool {
	role := getenv(RoleVariable)
	return filepath.Base(getenv(PrefixVariable)) == program && getenv("CLAUDE_PROJECT_DIR") != "" &&
		strings.HasPrefix(role, "claude-code") && strings.HasSuffix(role, "_harness") &&
		!strings.Contains(text, beforeDirFile)
}
