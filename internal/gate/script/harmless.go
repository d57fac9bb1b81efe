package script

import (
	"slices"
	"strings"
)

// readOnlyPrograms only read and print, whatever their arguments.
var readOnlyPrograms = strings.Fields(`basename cat cd cmp comm cut df diff dirname du echo egrep expr false fgrep
	grep head id ls md5sum nl numfmt paste pwd readlink realpath rev seq sha1sum sha256sum stat tac tail tr true
	uname wc which whoami`)

// argumentChecks holds the programs that are harmless if their function accepts the arguments.
var argumentChecks = map[string]func(args []string) bool{
	"base64": without("o", "output"),
	"rg":     without("z", "pre", "hostname-bin", "search-zip"),
	"sort":   without("oT", "output", "compress-program", "temporary-directory"),
	"find":   findOnlyReads,
	"git":    gitOnlyReads,
	"sed":    sedOnlyPrints,
	"uniq":   uniqOnlyPrints,
}

// Harmless reports whether c is known to change nothing, and to start no other program.
func (c Command) Harmless() bool {
	if len(c.Args) == 0 {
		return false
	}
	if slices.Contains(readOnlyPrograms, c.Args[0]) {
		return true
	}
	// A glob could bring in a file whose name is an option.
	accepts := argumentChecks[c.Args[0]]
	return accepts != nil && !c.Globs && accepts(c.Args[1:])
}

// without returns a check that refuses some options: the short ones in letters, also in
// a cluster such as -xo, and the long ones in names, also abbreviated.
func without(letters string, names ...string) func([]string) bool {
	return func(args []string) bool {
		return !slices.ContainsFunc(args, func(arg string) bool {
			if long, isLong := strings.CutPrefix(arg, "--"); isLong {
				long, _, _ = strings.Cut(long, "=")
				abbreviates := func(name string) bool { return strings.HasPrefix(name, long) }
				return long != "" && slices.ContainsFunc(names, abbreviates)
			}
			return strings.HasPrefix(arg, "-") && strings.ContainsAny(arg, letters)
		})
	}
}

func findOnlyReads(args []string) bool {
	actions := strings.Fields("-exec -execdir -ok -okdir -delete -fls -fprint -fprint0 -fprintf")
	return !slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(actions, arg) })
}

func gitOnlyReads(args []string) bool {
	for len(args) > 0 && slices.Contains([]string{"--no-pager", "-P", "--no-optional-locks"}, args[0]) {
		args = args[1:]
	}
	if len(args) == 0 {
		return false
	}
	switch args[0] {
	case "status", "log", "diff", "show", "blame", "ls-files", "rev-parse":
		configures := slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-c") })
		return !configures && without("", "output", "exec", "ext-diff", "textconv", "paginate", "show-signature",
			"help", "config-env", "git-dir", "work-tree", "exec-path", "namespace", "super-prefix")(args[1:])
	case "branch":
		lists := strings.Fields("--list -l --show-current -a --all -r --remotes -v -vv --verbose")
		return !slices.ContainsFunc(args[1:], func(arg string) bool {
			return !slices.Contains(lists, arg) && !strings.HasPrefix(arg, "--format=")
		})
	default:
		return false
	}
}

// sedOnlyPrints accepts `-n Np` and `-n M,Np`, with at most one file.
func sedOnlyPrints(args []string) bool {
	if len(args) < 2 || len(args) > 3 || args[0] != "-n" || len(args) == 3 && strings.HasPrefix(args[2], "-") {
		return false
	}
	lines, prints := strings.CutSuffix(args[1], "p")
	bounds := strings.Split(lines, ",")
	return prints && len(bounds) <= 2 && !slices.ContainsFunc(bounds, func(bound string) bool {
		return bound == "" || strings.Trim(bound, "0123456789") != ""
	})
}

// uniqOnlyPrints refuses a second operand, which uniq would write.
func uniqOnlyPrints(args []string) bool {
	first := slices.IndexFunc(args, func(arg string) bool {
		return arg == "-" || arg == "--" || !strings.HasPrefix(arg, "-")
	})
	return first < 0 || first == len(args)-1
}
