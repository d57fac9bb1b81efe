package notice

import (
	"fmt"
	"path/filepath"

	"github.com/cordon-sandbox/cordon/internal/base/shellword"
	"github.com/cordon-sandbox/cordon/report"
)

// GitSettingsClosed names a path that the repository names, and that git will not find.
func GitSettingsClosed(path string) report.Notice {
	return info(report.CodeSettingsClosed,
		"the repository names a closed path, which git cannot read; to show it: --read %s",
		shellword.Quote(path))
}

// HomeWritesHeld names what the run wrote at the top of the home directory, and the change set that has it.
func HomeWritesHeld(home string, names []string, id string) report.Notice {
	return warning(report.CodeHomeWrites,
		"not written to your home folder, but held back: %s; "+
			"`cordon changes apply %s` writes that, and `discard` drops it",
		listIn(home, names), id)
}

// HomeWritesKept is HomeWritesHeld for files that stay in dir, the sandbox's own home directory.
func HomeWritesKept(home string, names []string, dir string) report.Notice {
	return warning(report.CodeHomeWrites,
		"not written to your home folder, but to the sandbox's own, %s: %s", dir, listIn(home, names))
}

// HomeRemovalsIgnored names the user's files that the run removed from a moved home directory.
func HomeRemovalsIgnored(home string, names []string) report.Notice {
	return info(report.CodeHomeWrites,
		"removed only from the sandbox's home folder, and not from yours: %s", listIn(home, names))
}

func listIn(dir string, names []string) string {
	var shown []string
	for _, name := range firstFew(names) {
		shown = append(shown, filepath.Join(dir, name))
	}
	if rest := len(names) - len(shown); rest > 0 {
		return fmt.Sprintf("%s and %d more", shellword.Join(shown), rest)
	}
	return shellword.Join(shown)
}

// InstalledInside names programs that a run has put in dir, where the user will not find them. flags, if any,
// would have them reach the host.
func InstalledInside(dir string, names, flags []string) report.Notice {
	text := fmt.Sprintf("installed for this workspace's sandboxes, and not on the host: %s", listIn(dir, names))
	if len(flags) > 0 {
		text += "; to install on the host: " + shellword.Join(flags)
	}
	return info(report.CodeInstalledInside, "%s", text)
}
