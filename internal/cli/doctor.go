package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/deploy/apparmor"
	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	"github.com/cordon-sandbox/cordon/internal/inspect"
	"github.com/cordon-sandbox/cordon/internal/plan"
)

func doctorCommand() *cli.Command {
	var asJSON, profile bool
	return &cli.Command{
		Name:            "doctor",
		Usage:           "try each backend, and say what holds on this host and how to mend what does not",
		UsageText:       "cordon doctor [--json | --apparmor-profile]",
		HideHelpCommand: true,
		Flags: []cli.Flag{
			flags.Switch("json", "print JSON", &asJSON),
			flags.Switch("apparmor-profile", "print the profile that lets this binary make user namespaces on Ubuntu",
				&profile),
		},
		OnUsageError: flags.OnUsageError,
		Action: func(c *cli.Context) (err error) {
			if c.Args().Present() {
				return fmt.Errorf("doctor takes no arguments, and got %q", c.Args().First())
			}
			if profile {
				return printProfile()
			}
			findings := inspect.Doctor(c.Context)
			if asJSON {
				err = ui.PrintJSON(findings, "  ")
			} else {
				err = findings.Write(os.Stdout)
			}
			switch {
			case err != nil, findings.Backend != plan.Unconfined:
				return err
			case findings.AllRefused():
				return errors.New("nothing can be confined here. " + inspect.OptOutAdvice)
			default:
				return errors.New("the backend that commands would take does not work")
			}
		},
	}
}

func printProfile() error {
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	text, err := apparmor.Profile(binary)
	if err == nil {
		_, err = fmt.Print(text)
	}
	return err
}
