package notice

import (
	"fmt"

	"github.com/cordon-sandbox/cordon/internal/base/shellword"
	"github.com/cordon-sandbox/cordon/report"
)

// WorkRemoved names one path at which a run has removed work that git does not have.
func WorkRemoved(path string) report.Notice {
	return warning(report.CodeWorkRemoved,
		"the run removed work that git cannot bring back, such as %s; `cordon undo` does", shellword.Quote(path))
}

// FilesNotKept names the largest of the count files that a restore point lacks.
func FilesNotKept(largest []string, count int) report.Notice {
	names := shellword.Join(largest)
	if count > len(largest) {
		names += fmt.Sprintf(" and %d more", count-len(largest))
	}
	return info(report.CodeNotKept, "`cordon undo` cannot bring back what is unreadable, "+
		"or too large for the disk or for the policy key undo.max_size: %s", names)
}

// RootNotKept names a writable directory that no restore point covers.
func RootNotKept(dir string) report.Notice {
	return info(report.CodeNotKept, "`cordon undo` does not cover %s, which is too large", shellword.Quote(dir))
}

// NoRestorePoint tells why a run goes on without one.
func NoRestorePoint(err error) report.Notice {
	return info(report.CodeNotKept, "this run cannot be undone: %v; --no-undo does not try", err)
}

// RunNotRecorded tells why the changes of a run are not in the log yet.
func RunNotRecorded(err error) report.Notice {
	return info(report.CodeNotKept, "what the run changed is not recorded yet: %v; `cordon undo` tries again", err)
}
