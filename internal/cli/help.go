package cli

import (
	"strings"

	"github.com/urfave/cli/v2"
)

const helpTemplate = `cordon runs a command so that it can work in one folder, and harm nothing else.

   cordon -- make test                        run a command in a sandbox
   cordon agent claude                        run a whole coding agent in one
   cordon --allow-host @npm -- npm install    open what a job needs; "cordon sandbox --help" has the flags
   cordon undo                                take back the last run
   cordon changes diff                        see what was held back for you
   cordon doctor                              check what holds on this host

VERBS, each with --help:{{template "visibleCommandCategoryTemplate" .}}
   in another program's place, through a link by its name:
     cordon-shell, apply_patch, bwrap, codex-linux-sandbox

GLOBAL OPTIONS:{{template "visibleFlagTemplate" .}}
`

// examples has one for each subcommand, by its name.
var examples = map[string]string{
	"sandbox":         "--write ../lib --allow-host @npm -- npm install",
	"agent":           "claude --read ../lib -- --resume",
	"undo":            "--dry-run src",
	"log":             "--diff",
	"ask":             "",
	"explain":         "~/.ssh .git/config",
	"doctor":          "--json",
	"cache":           "list",
	"cache list":      "--json",
	"cache clear":     "--all",
	"changes":         "diff",
	"changes list":    "src",
	"changes diff":    ".vscode",
	"changes apply":   ".envrc",
	"changes discard": ".vscode",
	"up":              "dev --allow-host @npm --idle-timeout 1h",
	"in":              "dev -- make test",
	"allow":           "dev --publish 0:3000",
	"down":            "dev",
	"status":          "--json",
	"gate":            "--approval on-failure -- make test",
	"serve":           "--approval on-failure",
	"control":         "<requests.jsonl",
	"prepare":         "--allow-host @npm <request.json",
	"codex-config":    "--wrapped",
	"setup":           "claude --dry-run",
	"run":             "config.json",
	"create":          "--bundle ./web web",
	"start":           "web",
	"state":           "web",
	"exec":            "web ls /",
	"kill":            "web KILL",
	"delete":          "--force web",
	"list":            "--format json",
	"ps":              "web",
	"pause":           "web",
	"resume":          "web",
	"update":          "--memory 512m web",
	"events":          "--stats web",
	"spec":            "--rootless",
	"features":        "",
}

const exampleLabel = "Example: "

// withExamples ends the description of each subcommand with its example.
func withExamples(parent string, commands []*cli.Command) []*cli.Command {
	for _, c := range commands {
		name := parent + c.Name
		if arguments, hasExample := examples[name]; hasExample {
			example := exampleLabel + "cordon " + name + " " + arguments
			c.Description = strings.TrimSpace(c.Description + "\n\n" + example)
		}
		withExamples(name+" ", c.Subcommands)
	}
	return commands
}
