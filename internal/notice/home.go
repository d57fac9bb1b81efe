package notice

import (
	"github.com/cordon-sandbox/cordon/internal/base/shellword"
	"github.com/cordon-sandbox/cordon/report"
)

// GitSettingsClosed names a file that the repository's config names, and that git will not find.
func GitSettingsClosed(path string) report.Notice {
	return info(report.CodeSettingsClosed,
		"the repository's config names a closed file, which git will go without; to show it: --read %s",
		shellword.Quote(path))
}

// HomeWritesHeld names what the run wrote at the top of the home directory, and the change set that has it.
func HomeWritesHeld(names, id string) report.Notice {
	n := info(report.CodeHomeWrites,
		"not written to your home folder, but held back: %s; `cordon changes apply %s` writes that, and `discard` drops it",
		names, id)
	n.Level = report.Warning
	return n
}

// HomeWritesKept is HomeWritesHeld for files that stay in dir, the sandbox's own home directory.
func HomeWritesKept(names, dir string) report.Notice {
	n := info(report.CodeHomeWrites, "not written to your home folder, but to the sandbox's own, %s: %s", dir, names)
	n.Level = report.Warning
	return n
}

// HomeRemovalsIgnored names the user's files that the run removed from a moved home directory.
func HomeRemovalsIgnored(names string) report.Notice {
	return info(report.CodeHomeWrites, "removed only from the sandbox's home folder, and not from yours: %s", names)
}
