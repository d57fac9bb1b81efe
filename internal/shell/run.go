package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/gate/script"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/named"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan/credential"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/shell/claudecode"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
	"github.com/cordon-sandbox/cordon/report"
)

// maxPath is the longest folder that a script can hand back.
const maxPath = 4096

// Run is the supervisor.Runner of the call. It sets the request's command and folder itself.
func (call Call) Run(ctx context.Context, c supervisor.Command, rec *supervisor.Recorder) (err error) {
	if c.Request.Dir, err = control.Absolute(""); err != nil {
		return err
	}
	host := hostfs.Current(c.Request.Dir)
	if command, ok := call.fromClaude(host); ok {
		return call.runForClaude(ctx, command, c, rec)
	}
	from := c.Request.Dir
	sandbox, _, err := findSandbox(from)
	if err != nil {
		return err
	}
	parent := parentIn(host.StateDir())
	c.Request.Dir, c.Request.Args = parent.dirFor(from), call.Args(script.Shell())
	next := c.Request.Dir
	// Elsewhere, as in `cd web && make`, a cd is meant for that script alone.
	if last, found := script.Last(call.Script); found && last.Args[0] == "cd" {
		c.Request.LoggedArgs = c.Request.Args
		call.Script = fmt.Sprintf(`eval %s 3>&-; set -- "$?"; pwd -P >&3; exit "$1"`, quote(call.Script))
		c.Request.Args = call.Args(script.Shell())
		next, err = runForDir(ctx, sandbox, c, rec, "")
	} else {
		err = sandbox.Run(ctx, c, rec)
	}
	code := report.CodeOf(err)
	if c.Request.Dir != from && (code == report.CodeNoDirectory || code == report.CodeBadPolicy) {
		return errors.Join(fmt.Errorf("%w; the next script starts in %s again", err, from), parent.remember(from, from))
	}
	if next != "" && next != c.Request.Dir {
		if err := parent.remember(from, next); err != nil {
			rec.Notice(notice.DirNotKept(next, err.Error()))
		}
	}
	return err
}

func (call Call) fromClaude(host hostfs.Host) (claudecode.Command, bool) {
	return claudecode.ParseCommand(call.Script, host.Path("$CLAUDE_CONFIG_DIR"), os.Getenv)
}

// DirectArgs returns the command that runs the call as it is, for a caller that IsConfined.
func (call Call) DirectArgs() []string {
	command, _ := call.fromClaude(hostfs.Current(""))
	return call.Args(cmp.Or(command.Shell(), script.Shell()))
}

// runForClaude takes the workspace from where Claude Code was started, whatever folder the model has changed to.
func (call Call) runForClaude(
	ctx context.Context, command claudecode.Command, c supervisor.Command, rec *supervisor.Recorder,
) error {
	project, err := claudecode.ProjectDir(os.Getenv)
	if err != nil {
		return fmt.Errorf("find the folder that Claude Code was started in: %w", err)
	}
	sandbox, workspace, err := findSandbox(cmp.Or(project, c.Request.Dir))
	if err != nil {
		return err
	}
	program := cmp.Or(command.Shell(), script.Shell())
	call.Script = command.Typed
	c.Request.LoggedArgs = call.Args(program)
	// The snapshot lies in a closed folder, and repeats the secrets of the user's start-up files.
	snapshot, _ := os.ReadFile(command.Snapshot) // Claude Code too goes on without it.
	shown, _ := credential.RedactShell("snapshot", string(snapshot))
	call.Script = fmt.Sprintf(`eval "$(cat <&3)" 2>/dev/null 3>&-; eval %s 3>&- && pwd -P >&3`, quote(command.Body))
	c.Request.Args = call.Args(program)

	next, err := runForDir(ctx, sandbox, c, rec, shown)
	if next == "" {
		return err
	}
	// The user's hooks run there, and an older Claude Code would get that folder's workspace.
	if resolved, err := filepath.EvalSymlinks(next); err != nil || !paths.Within(resolved, workspace) {
		if next != c.Request.Dir {
			rec.Notice(notice.DirNotKept(next, "it is outside the workspace"))
		}
	} else if err := writeNew(command.DirFile, next+"\n"); err != nil {
		rec.Notice(notice.DirNotKept(next, err.Error()))
	}
	return nil
}

// runForDir gives the command a file that holds input, as descriptor 3. It returns the absolute path
// that the command has written after that, or "".
func runForDir(
	ctx context.Context, sandbox named.Standing, c supervisor.Command, rec *supervisor.Recorder, input string,
) (dir string, err error) {
	if c.Extra, err = unnamedFile(); err != nil {
		return "", err
	}
	defer c.Extra.Close()
	if _, err := c.Extra.WriteAt([]byte(input), 0); err != nil {
		return "", err
	}
	if err := sandbox.Run(ctx, c, rec); err != nil {
		return "", err
	}
	// What is cut short has no newline.
	written, _ := io.ReadAll(io.NewSectionReader(c.Extra, int64(len(input)), maxPath))
	if dir, isWhole := strings.CutSuffix(string(written), "\n"); isWhole && filepath.IsAbs(dir) {
		return dir, nil
	}
	return "", nil
}

// quote returns one word for sh, bash and zsh alike.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// writeNew follows no link, and replaces no file.
func writeNew(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
