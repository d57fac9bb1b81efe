//go:build linux && cgo

package cli

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/base/buildinfo"
	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/cli/flags"
)

const top = "../../"

// A subcommandDoc is what the references say of one subcommand.
type subcommandDoc struct {
	name, usage, synopsis, description string
	// flags leaves out those of the policy, if it takes them all.
	flags       []flagDoc
	takesPolicy bool
	all         []flagDoc
	nested      []string
}

type flagDoc struct {
	// names have their dashes. value is empty for a switch.
	names        []string
	value, usage string
}

func (f flagDoc) String() string {
	return strings.TrimSpace(strings.Join(f.names, ", ") + " " + f.value)
}

func describeFlags(list []cli.Flag) (docs []flagDoc) {
	for _, flag := range list {
		if !flag.(cli.VisibleFlag).IsVisible() {
			continue
		}
		described := flag.(cli.DocGenerationFlag)
		doc := flagDoc{usage: strings.ReplaceAll(described.GetUsage(), "`", "")}
		for _, name := range flag.Names() {
			doc.names = append(doc.names, flags.Dashed(name))
		}
		if described.TakesValue() {
			doc.value = append(strings.Split(described.GetUsage(), "`"), "VALUE")[1]
		}
		docs = append(docs, doc)
	}
	return docs
}

func policyFlags() []flagDoc { return describeFlags(new(policyOptions).flags()) }

func describeSubcommands(parent string, commands []*cli.Command) (docs []subcommandDoc) {
	for _, c := range commands {
		if c.Hidden {
			continue
		}
		doc := subcommandDoc{
			name:        parent + c.Name,
			usage:       c.Usage,
			synopsis:    c.UsageText,
			description: c.Description,
			all:         describeFlags(c.Flags),
		}
		doc.flags = slices.DeleteFunc(slices.Clone(doc.all), func(f flagDoc) bool {
			return slices.ContainsFunc(policyFlags(), func(p flagDoc) bool { return p.usage == f.usage })
		})
		doc.takesPolicy = len(doc.all)-len(doc.flags) == len(policyFlags())
		if !doc.takesPolicy {
			doc.flags = doc.all
		}
		if doc.synopsis == "" {
			doc.synopsis = strings.TrimSpace("cordon " + doc.name + " " + c.ArgsUsage)
		}
		for _, sub := range c.Subcommands {
			doc.nested = append(doc.nested, sub.Name)
		}
		docs = append(append(docs, doc), describeSubcommands(doc.name+" ", c.Subcommands)...)
	}
	return docs
}

func allSubcommandDocs() []subcommandDoc {
	return describeSubcommands("", newApp().allSubcommands(nil))
}

func sentence(text string) string { return strings.ToUpper(text[:1]) + text[1:] + "." }

func cell(text string) string {
	return strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`).Replace(text)
}

func flagTable(flags []flagDoc) string {
	if len(flags) == 0 {
		return ""
	}
	table := "\n| Flag | Meaning |\n|---|---|\n"
	for _, f := range flags {
		table += fmt.Sprintf("| `%s` | %s |\n", strings.ReplaceAll(f.String(), "|", `\|`), cell(f.usage))
	}
	return table
}

func TestTheReferenceIsCurrent(t *testing.T) {
	generate := func(file, title, text string) {
		page := "# " + title + "\n\n`make docs` writes this page from the code.\n\n" + text
		testhost.Generated(t, top+"docs/reference/"+file, []byte(page))
	}
	commands := "## Flags that shape a sandbox\n" + flagTable(policyFlags()) +
		"\n## Flags before a verb\n" + flagTable(describeFlags(newApp().Flags)) + "\n## Verbs\n"
	for _, v := range allSubcommandDocs() {
		commands += fmt.Sprintf("\n### %s\n\n```\n%s\n```\n\n%s", v.name, v.synopsis, cell(sentence(v.usage)))
		if v.takesPolicy {
			commands += " It takes the [flags that shape a sandbox](#flags-that-shape-a-sandbox)."
		}
		text, example, _ := strings.Cut(v.description, exampleLabel)
		commands += strings.TrimRight("\n"+text, "\n") + "\n\n" + exampleLabel + "`" + example + "`\n" +
			flagTable(v.flags)
	}
	generate("commands.md", "Verbs and flags", commands)
	generate("policy.md", "Policy keys", "[Policy files](../policy.md) says how values are written.\n\n"+keyTable(t))
	generate("codes.md", "Codes",
		"## Error codes\n\nThe `code` of a [report](json.md#report) that has an `error`.\n\n"+
			codeTable(t, "report/code.go")+
			"\n## Notice codes\n\nThe `code` of each entry in a report's `notice_details`.\n\n"+
			codeTable(t, "report/notice.go"))
}

func TestEachVerbsExampleParses(t *testing.T) {
	for _, v := range allSubcommandDocs() {
		_, example, hasExample := strings.Cut(v.description, exampleLabel)
		args, ran := strings.Fields(example), false
		a := newApp()
		a.Commands = a.allSubcommands(args)
		replaceActions(a.Commands, func(*cli.Context) error {
			ran = true
			return nil
		})
		arranged, _ := arrange(a.App, args)
		if !hasExample {
			t.Errorf("%s has no example", v.name)
		} else if err := a.Run(arranged); err != nil || !ran {
			t.Errorf("%s: %v", example, err)
		}
	}
}

func replaceActions(commands []*cli.Command, action cli.ActionFunc) {
	for _, c := range commands {
		c.Action, c.Before = action, nil
		replaceActions(c.Subcommands, action)
	}
}

// codeTable lists the codes in a source file, each with the comment above it.
func codeTable(t *testing.T, file string) string {
	source, err := os.ReadFile(top + file)
	testhost.Must(t, err)
	table := "| Code | Meaning |\n|---|---|\n"
	declaration := regexp.MustCompile(`// Code\w+ (?:means that )?(.*)\.\n\tCode\w+ Code = "(\w+)"`)
	found := declaration.FindAllStringSubmatch(string(source), -1)
	for _, code := range found {
		table += fmt.Sprintf("| `%s` | %s |\n", code[2], cell(sentence(code[1])))
	}
	if want := strings.Count(string(source), ` Code = "`); len(found) != want {
		t.Errorf("%s has %d codes, and %d with a comment of one line", file, want, len(found))
	}
	return table
}

type schema struct {
	Description, Type string
	Enum              json.RawMessage
	AllOf             []struct {
		Ref string `json:"$ref"`
	}
	Properties map[string]schema
}

// keyTable comes from the schema, which package policy's tests hold to its types.
func keyTable(t *testing.T) string {
	var root schema
	text, err := os.ReadFile(top + "policy/policy.schema.json")
	if err == nil {
		err = json.Unmarshal(text, &root)
	}
	if err != nil {
		t.Fatal(err)
	}
	flags, table := flagsByKey(t), "| Key | Value | Flag | Meaning |\n|---|---|---|---|\n"
	var add func(prefix string, s schema)
	add = func(prefix string, s schema) {
		for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
			key, value := s.Properties[name], s.Properties[name].Type
			var choices []string
			switch {
			case key.Properties != nil:
				add(name+".", key)
				continue
			case json.Unmarshal(key.Enum, &choices) == nil:
				value = "`" + strings.Join(choices, "`, `") + "`"
			case len(key.AllOf) > 0:
				value = filepath.Base(key.AllOf[0].Ref)
			}
			table += fmt.Sprintf(
				"| `%s%s` | %s | %s | %s |\n",
				prefix,
				name,
				value,
				flags[prefix+name],
				cell(key.Description),
			)
		}
	}
	add("", root)
	return table
}

// flagsByKey sets each flag, and sees which key changes.
func flagsByKey(t *testing.T) map[string]string {
	samples := []string{"1", "1s", "1m", "1GiB", "strict", "codex", "host", "auto", "never", "A=b", "example.com",
		"A@example.com", "GET example.com/", "example.com/a:b"}
	found := map[string]string{}
	for _, flag := range describeFlags(new(gateOptions).flags()) {
		name, parsed := flag.names[0], false
		for i := 0; i < len(samples) && !parsed; i++ {
			o := &gateOptions{}
			app := &cli.App{
				Flags:        o.flags(),
				Action:       func(*cli.Context) error { return nil },
				OnUsageError: flags.OnUsageError,
			}
			parsed = app.Run([]string{"cordon", name + "=" + samples[i]}) == nil
			if parsed {
				set, _ := json.Marshal(o.policy)
				if key := regexp.MustCompile(`^\{"(\w+)":(?:\{"(\w+)")?`).FindSubmatch(set); key != nil {
					found[strings.TrimSuffix(string(key[1])+"."+string(key[2]), ".")] = "`" + name + "`"
				}
			}
		}
		if !parsed {
			t.Errorf("%s takes none of the samples", name)
		}
	}
	return found
}

func roff(text string) string {
	text = strings.NewReplacer(`\`, `\e`, "-", `\-`, "`", "", "…", "...").Replace(text)
	return regexp.MustCompile(`(?m)^[.']`).ReplaceAllString(text, `\&$0`)
}

func roffFlags(flags []flagDoc) (text string) {
	for _, f := range flags {
		text += fmt.Sprintf(
			".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n",
			roff(strings.Join(f.names, ", ")),
			roff(f.value),
			roff(f.usage),
		)
	}
	return text
}

const manFiles = `.SH FILES
.TP
.I $XDG_CONFIG_HOME/cordon/policy.toml
Your own policy, which every run starts from.
.TP
.I $XDG_CONFIG_HOME/cordon/agents/NAME.toml
The profile of an agent that you add or amend.
.TP
.I $XDG_STATE_HOME/cordon
Caches, changes that are held back, and agents' logins.
.SH SEE ALSO
The manual, in /usr/share/doc/cordon or in the source's docs folder.
`

func TestTheManPageIsCurrent(t *testing.T) {
	app := newApp()
	page := fmt.Sprintf(".\\\" make docs writes this from the code.\n.TH CORDON 1 \"\" \"cordon %s\"\n"+
		".SH NAME\ncordon \\- %s\n.SH SYNOPSIS\n.nf\n%s\n.fi\n",
		buildinfo.Version, roff(app.Usage), roff("cordon [FLAGS] -- COMMAND [ARG...]\ncordon VERB ..."))
	page += ".SH DESCRIPTION\nBy default the git checkout is writable, the rest is read\\-only, " +
		"credentials are hidden and the network is closed.\n" +
		".SH FLAGS THAT SHAPE A SANDBOX\n" + roffFlags(policyFlags()) +
		".SH FLAGS BEFORE A VERB\n" + roffFlags(describeFlags(app.Flags)) + ".SH VERBS\n"
	for _, v := range allSubcommandDocs() {
		page += fmt.Sprintf(
			".SS %s\n%s\n.PP\n%s\n",
			roff(v.name),
			roff(v.synopsis),
			roff(strings.TrimSpace(sentence(v.usage)+"\n"+v.description)),
		)
		if v.takesPolicy {
			page += "It takes the flags that shape a sandbox.\n"
		}
		page += roffFlags(v.flags)
	}
	testhost.Generated(t, top+"deploy/man/cordon.1", []byte(page+manFiles))
}

// A command line in the manual's prose is not run, but must still parse.
func TestTheManualNamesOnlyRealFlags(t *testing.T) {
	known := map[string][]string{}
	for _, v := range allSubcommandDocs() {
		subcommand, _, _ := strings.Cut(v.name, " ")
		for _, flag := range append(v.all, describeFlags(newApp().Flags)...) {
			known[subcommand] = append(known[subcommand], flag.names...)
		}
	}
	pages, _ := filepath.Glob(top + "docs/*.md") // The pattern is well-formed.
	count := 0
	for _, page := range append(pages, top+"README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		commandLine := regexp.MustCompile("(?m)(?:^|\\$ |`)cordon ([^`#|;\"\n]*)")
		for _, line := range commandLine.FindAllStringSubmatch(string(text), -1) {
			own, _, _ := strings.Cut(" "+line[1]+" ", " -- ")
			words, subcommand := strings.Fields(own), "sandbox"
			if len(words) > 0 && words[0][0] != '-' {
				subcommand = words[0]
			}
			for _, word := range words {
				count++
				isOwnFlag := word[0] == '-' && word != "--help" && word != "--version"
				if isOwnFlag && known[subcommand] != nil && !slices.Contains(known[subcommand], word) {
					t.Errorf("%s: cordon %s has no flag %s", page, subcommand, word)
				}
			}
		}
	}
	if count < 100 {
		t.Errorf("found only %d words", count)
	}
}
