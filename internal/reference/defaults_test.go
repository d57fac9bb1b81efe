package reference

import (
	"fmt"
	"go/ast"
	"slices"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitconfig"
)

func section(title, text string) string { return "\n## " + title + "\n\n" + text + "\n" }

// byReason returns a table with one row for all the paths that have the same reason.
func byReason(heading string, entries ...[]defaults.Entry) string {
	var reasons []string
	paths := map[string][]string{}
	for _, entry := range slices.Concat(entries...) {
		if paths[entry.Reason] == nil {
			reasons = append(reasons, entry.Reason)
		}
		paths[entry.Reason] = append(paths[entry.Reason], entry.Path)
	}
	table := "\n| " + heading + " | Paths |\n|---|---|\n"
	for _, reason := range reasons {
		table += fmt.Sprintf("| %s | %s |\n", cell(reason), codeList(paths[reason]))
	}
	return table
}

func entriesOf[T any](rows []T, convert func(T) defaults.Entry) (entries []defaults.Entry) {
	for _, row := range rows {
		entries = append(entries, convert(row))
	}
	return entries
}

func stores(rows []defaults.Store) []defaults.Entry {
	return entriesOf(rows, func(s defaults.Store) defaults.Entry {
		return defaults.Entry{Path: s.Path, Reason: s.Reason}
	})
}

func homeSections() string {
	caches := entriesOf(defaults.Caches, func(c defaults.Cache) defaults.Entry {
		return defaults.Entry{Path: c.Path, Reason: c.Reason}
	})
	return section("Closed folders", "These are closed, like your home folder.") +
		byReason("What", defaults.ClosedDirs) +
		section("Toolchains", "These are read-only, and so is each folder of `PATH`, "+codeList(defaults.ProgramDirs)+
			", and what their links lead to. Beside a `bin`, only "+codeList(defaults.PrefixParts)+
			" are open, unless the folder has one of "+codeList(defaults.PrefixMarkers)+".") +
		byReason("Toolchain", defaults.Toolchains) +
		section("Settings", "These are read-only, and shown without their secrets. So are git's global config with "+
			"the files that it names, and these start-up files with what they source: "+
			codeList(defaults.ShellFiles)+".") +
		byReason("What", defaults.Settings, defaults.ToolchainSettings) +
		"\nThese are shown in the folders above the workspace.\n" + byReason("Why", defaults.InheritedSettings) +
		section("Caches", "A sandbox starts with your copy, and never changes it.") + byReason("What", caches) +
		section("Tools' own files", "Like hidden folders, these are kept in the workspace's own home: "+
			codeList(defaults.ToolFiles)+".") +
		section("Credential stores", "These are denied even under `--read ~`.") +
		byReason("What", stores(defaults.CredentialStores)) +
		"\nFor root:\n" + byReason("What", stores(defaults.RootStores)) +
		"\nOn macOS:\n" + byReason("What", stores(defaults.Systems["darwin"].CredentialStores)) +
		"\nOn Windows:\n" + byReason("What", stores(defaults.Systems["windows"].CredentialStores))
}

func guardSections() string {
	inGit := entriesOf(defaults.GitGuards, func(g defaults.GitGuard) defaults.Entry {
		return defaults.Entry{Path: g.Path, Reason: g.Reason}
	})
	keys := "\n| Keys | Values | Why |\n|---|---|---|\n"
	for _, rule := range gitconfig.Rules {
		keys += fmt.Sprintf("| %s | %s | %s |\n", codeList(strings.Fields(rule.Keys)), rule.Values, rule.Reason)
	}
	return section("Guards", "In any folder of a checkout, except beneath "+codeList(defaults.VendorDirs)+":") +
		byReason("Why", defaults.ProjectGuards, defaults.ProjectGuardPatterns) +
		"\nIn a git folder:\n" + byReason("Why", inGit) +
		"\nWhere a rule makes home writable:\n" + byReason("Why", defaults.HomeGuards) +
		section("Git's config", "These keys reach your config at once. Any other is held.") + keys +
		section("Left out of restore points", "Folders called "+codeList(defaults.RemadeDirs)+
			", and those that hold one of "+codeList(defaults.RemadeMarkers)+".")
}

func networkSections() string {
	groups := "\n| Group | Hosts | Requests | Your mirrors come from |\n|---|---|---|---|\n"
	for _, g := range hostrule.Groups {
		requests, mirrors := "any", ""
		if g.IsRegistry {
			requests, mirrors = "GET", codeList(slices.Concat(g.Variables, g.Files))
		}
		if len(g.Queries) > 0 {
			requests += ", and POST to " + codeList(g.Queries)
		}
		groups += fmt.Sprintf("| `@%s` | %s | %s | %s |\n", g.Name, codeList(g.Hosts), requests, mirrors)
	}
	return section("Host groups", "`@registries` is all those that take only GET.") + groups +
		section("The proxy's variables", "These name the proxy: "+codeList(defaults.ProxyVariables)+
			".\n\nWhere it opens TLS, these name the authorities to trust: "+codeList(defaults.TrustVariables)+".")
}

func variableSections(t *testing.T) string {
	names := readSource(t, "internal/plan/credential")
	list := func(name string) string { return codeList(stringsIn(names.value(t, name))) }
	programs := strings.Fields(stringsIn(readSource(t, "internal/gate/script").value(t, "readOnlyPrograms"))[0])
	checked := stringsIn(keysOf(readSource(t, "internal/gate/script").value(t, "argumentChecks")))
	return section("Variables", "A variable is left out if its name holds "+list("secretFragments")+
		"; if a word of its name is one of "+list("secretWords")+
		"; or if its value looks like a key or holds a password. "+
		"Switches and settings pass, such as those whose names end in "+list("settingWords")+
		".\n\nUnder `--preset strict`, only these pass: "+codeList(defaults.StrictVariables)+".") +
		section("Harmless programs", "The gate runs these unasked: "+codeList(programs)+
			".\n\nIt runs these unless an argument makes them write or start a program: "+codeList(checked)+".")
}

// keysOf returns a list with the keys of a map.
func keysOf(table ast.Expr) ast.Expr {
	keys := &ast.CompositeLit{}
	for _, entry := range table.(*ast.CompositeLit).Elts {
		keys.Elts = append(keys.Elts, entry.(*ast.KeyValueExpr).Key)
	}
	return keys
}

// refusedCalls lists the rules of a table that name their calls and their reason in place.
func refusedCalls(t *testing.T, name string) string {
	table := "\n| Calls | Why |\n|---|---|\n"
	for _, entry := range readSource(t, "seccomp").value(t, name).(*ast.CompositeLit).Elts {
		rule, isLiteral := entry.(*ast.CompositeLit)
		if !isLiteral {
			continue
		}
		fields := map[string][]string{}
		for _, field := range rule.Elts {
			fields[nameOf(field.(*ast.KeyValueExpr).Key)] = append(stringsIn(field), "")
		}
		calls := codeList(slices.DeleteFunc(fields["names"], func(name string) bool { return name == "" }))
		if fields["when"] != nil {
			calls = "some uses of " + calls
		}
		table += fmt.Sprintf("| %s | %s |\n", calls, cell(strings.Join(fields["why"], "")))
	}
	return table
}

func TestTheDefaultsPageIsCurrent(t *testing.T) {
	page := "# Defaults\n\n" + generated + " `cordon explain` shows what these tables mean on your machine.\n" +
		homeSections() + guardSections() + networkSections() + variableSections(t) +
		section("System calls", "These fail, and so do most requests of `ptrace`, unless a flag allows them. "+
			"A call of another architecture, such as a 32-bit program's, kills the process.") +
		refusedCalls(t, "deniedCalls") +
		"\nIn the `landlock` backend these can fail too, by the kernel and the flags:\n" +
		refusedCalls(t, "deniedWithoutNamespaces")
	testhost.Generated(t, top+"docs/reference/defaults.md", []byte(page))
}
