package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/agent/login"
	"github.com/cordon-sandbox/cordon/internal/agent/profile"
	"github.com/cordon-sandbox/cordon/internal/base/shellword"
	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
)

const agentName = "agent"

func agentCommand(logs *ui.LogOptions, args []string) *cli.Command {
	o := &sandboxOptions{logs: logs, wholeAgent: true}
	var list, logOut, printSpec bool
	return &cli.Command{
		Name:      agentName,
		Usage:     "run a coding agent in a sandbox, with your settings and without your keys",
		UsageText: "cordon agent NAME [FLAGS] [-- ARG...]\ncordon agent --list",
		Description: "Package registries are open for downloads, and you are asked about any other host. The ARGs " +
			"go to the\nagent. The exit statuses are those of `cordon sandbox`.",
		HideHelpCommand: true,
		Flags: slices.Concat(o.flags(), []cli.Flag{
			flags.Switch("list", "list the agents that have a profile", &list),
			flags.Switch("logout", "forget the agent's logins, in every workspace", &logOut),
			o.denialsFlag(),
			o.eventsFlag(),
			printSpecFlag(&printSpec),
		}, o.outputFlags()),
		OnUsageError: func(c *cli.Context, err error, sub bool) error {
			if _, isUnknown := flags.Unknown(err); isUnknown {
				return o.refuse(fmt.Errorf("%w; the agent's own flags go after --", flags.OnUsageError(c, err, sub)))
			}
			return o.onUsageError(args)(c, err, sub)
		},
		Action: func(c *cli.Context) error {
			if list {
				return listAgents()
			}
			if err := o.chooseAgent(c.Args().First()); err != nil {
				return o.refuse(err)
			}
			switch {
			case logOut:
				return logOutAgent(o.policy.Agent)
			case printSpec:
				return o.printSpec(c.Args().Tail())
			default:
				return o.run(supervisor.RunOnce, "", c.Args().Tail())
			}
		},
	}
}

func (o *sandboxOptions) chooseAgent(name string) error {
	switch {
	case name == "":
		return errors.New("no agent named; its name comes first, as in `cordon agent claude`, and --list shows all")
	case o.policy.Agent != "" && o.policy.Agent != policy.Agent(name):
		return fmt.Errorf("--agent names %s, and the verb another; drop the flag", o.policy.Agent)
	default:
		return o.policy.Agent.UnmarshalText([]byte(name))
	}
}

func userProfiles(host hostfs.Host) profile.Dir {
	return profile.Dir(host.Path(defaults.AgentProfiles))
}

func listAgents() (err error) {
	profiles := userProfiles(hostfs.Current("/"))
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tAGENT\tPROFILE\tCOMMAND")
	for _, name := range profiles.Names() {
		p, loadErr := profiles.Load(name)
		if err = cmp.Or(err, loadErr); loadErr == nil {
			printRow(table, string(name), cmp.Or(p.Program.Description, "-"), cmp.Or(profiles.File(name), "built in"),
				shellword.Join(p.Program.Command))
		}
	}
	return cmp.Or(table.Flush(), err)
}

func logOutAgent(name policy.Agent) error {
	host := hostfs.Current("/")
	p, err := userProfiles(host).Load(name)
	if err != nil {
		return err
	}
	message := "cordon has no login for " + string(name)
	for kind := range maps.Keys(p.Program.Logins) {
		if host.StateDir() == "" {
			break
		}
		hadOne, err := login.Store(host.StateDir().AgentLogin(string(name), kind)).Forget()
		if err != nil {
			return err
		}
		if hadOne {
			message = "forgot the logins of " + string(name)
		}
	}
	fmt.Println(message)
	return nil
}

// showReceipt sums up an agent's run. The notices before it have the details, and the flags that allow more.
func showReceipt(result *report.Report) {
	if result.Outcome == report.SetupFailed {
		return
	}
	if run := result.Run; run != nil && run.Added+run.Changed+run.Deleted+run.Git > 0 {
		inGit := ""
		if run.Git > 0 {
			inGit = fmt.Sprintf(", and %d in git's folder", run.Git)
		}
		ui.Say(fmt.Sprintf("files: %d added, %d changed, %d deleted%s; `cordon log %s` lists them, and `cordon undo` "+
			"takes them back", run.Added, run.Changed, run.Deleted, inGit, run.ID))
	} else {
		ui.Say("files: no change is recorded, so `cordon undo` has nothing of this run's")
	}
	network := cmp.Or(result.Network, &report.Network{})
	ui.Say("reached: " + firstFew(network.Reached))
	if len(network.Refused) > 0 {
		ui.Say("refused: " + firstFew(network.Refused))
	}
	if result.Changes != "" {
		ui.Say("held: changes that wait for you; `cordon changes` shows them")
	}
}

func firstFew(items []string) string {
	const most = 6
	if extra := len(items) - most; extra > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), extra)
	}
	return cmp.Or(strings.Join(items, ", "), "no host through the proxy")
}
