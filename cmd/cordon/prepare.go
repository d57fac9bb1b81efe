package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/compat/prepare"
	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

func prepareCommand() *cli.Command {
	o := &policyOptions{}
	return &cli.Command{
		Name:      "prepare",
		Category:  agentsCategory,
		Usage:     "turn a request on stdin into a command line that runs it in a sandbox",
		UsageText: "cordon prepare [FLAGS] <REQUEST",
		Description: `The request is JSON, as Gemini CLI hands it to its sandbox manager: {"command", "args", "cwd", "env"}, and` + "\n" +
			`optionally "policy" or "config". The answer is {"program", "args", "env", "cwd"}: spawn that.`,
		HideHelpCommand: true,
		Flags:           o.flags(),
		OnUsageError:    onUsageError,
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return errors.New("prepare takes no command; that is in the request, on stdin")
			}
			flags, err := o.request(nil)
			if err != nil {
				return err
			}
			request, err := prepare.ReadRequest(os.Stdin)
			if err != nil {
				return fmt.Errorf("the request on stdin: %w", err)
			}
			options := prepare.Options{Policy: flags.Policy, PolicyFiles: flags.PolicyFiles}
			if options.Binary, err = os.Executable(); err != nil {
				return err
			}
			// The request's cwd must not move a relative workspace.
			if workspace := &options.Policy.Files.Workspace; *workspace != "" {
				*workspace = paths.Anchor(*workspace, flags.Dir)
			}
			request.Cwd = paths.Anchor(request.Cwd, flags.Dir)
			spawn, err := prepare.Command(c.Context, request, options)
			if err != nil {
				return ownWords(err)
			}
			return printJSON(spawn, "")
		},
	}
}
