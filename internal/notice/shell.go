package notice

import "github.com/cordon-sandbox/cordon/report"

// DirNotKept says why a script's change of folder does not last.
func DirNotKept(dir, reason string) report.Notice {
	return info(report.CodeOutsideWorkspace, "the next command does not start in %s: %s", dir, reason)
}
