package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/compat/prepare"
	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
)

func prepareCommand() *cli.Command {
	o := &policyOptions{}
	return &cli.Command{
		Name:      "prepare",
		Category:  agentsCategory,
		Usage:     "turn a request on stdin into a command line that runs it in a sandbox",
		UsageText: "cordon prepare [FLAGS] <REQUEST",
		Description: `The request is JSON, as Gemini CLI hands it to its sandbox manager: ` +
			`{"command", "args", "cwd", "env"}, and` + "\n" +
			`optionally "policy" or "config". The answer is {"program", "args", "env", "cwd"}: spawn that.`,
		HideHelpCommand: true,
		Flags:           o.flags(),
		OnUsageError:    flags.OnUsageError,
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return errors.New("prepare takes no command; that is in the request, on stdin")
			}
			base, err := o.request(nil)
			if err != nil {
				return err
			}
			request, err := prepare.ReadRequest(os.Stdin)
			if err != nil {
				return fmt.Errorf("the request on stdin: %w", err)
			}
			options := prepare.Options{Policy: base.Policy, PolicyFiles: base.PolicyFiles}
			if options.Binary, err = os.Executable(); err != nil {
				return err
			}
			// The request's cwd must not move a relative workspace.
			if workspace := &options.Policy.Files.Workspace; *workspace != "" {
				*workspace = paths.Anchor(*workspace, base.Dir)
			}
			request.Cwd = paths.Anchor(request.Cwd, base.Dir)
			spawn, err := prepare.Command(c.Context, request, options)
			if err != nil {
				return withoutPrefix(err)
			}
			return ui.PrintJSON(spawn, "")
		},
	}
}

// adoptPrepared lays the request of a command line's flags over the one that `cordon prepare`
// put in it, and gives this process the environment that was recorded there.
func adoptPrepared(request control.Request, text string) (control.Request, error) {
	var prepared control.Request
	if err := json.Unmarshal([]byte(text), &prepared); err != nil {
		return request, control.BadRequest("--%s: %w; prepare the command again", control.PreparedFlag, err)
	}
	taken := control.Request{Policy: prepared.Policy, PolicyFiles: prepared.PolicyFiles, OwnEnv: prepared.OwnEnv}
	if !reflect.DeepEqual(prepared, taken) {
		return request, control.BadRequest("--%s takes only a policy; prepare the command again", control.PreparedFlag)
	}
	request.Policy = prepared.Policy.Merge(request.Policy)
	request.PolicyFiles = append(prepared.PolicyFiles, request.PolicyFiles...)
	// The environment that this process was started with is the command's.
	request.Env = append([]string{}, os.Environ()...)
	os.Clearenv()
	for _, entry := range prepared.OwnEnv {
		name, value, _ := strings.Cut(entry, "=")
		if err := os.Setenv(name, value); err != nil {
			return request, control.BadRequest("--%s: %q: %w", control.PreparedFlag, name, err)
		}
	}
	return request, nil
}
