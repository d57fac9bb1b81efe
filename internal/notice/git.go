package notice

import (
	"fmt"
	"strings"

	"github.com/cordon-sandbox/cordon/report"
)

// DeniedInHistory names the denied paths in which git tracks files.
func DeniedInHistory(denied []string) report.Notice {
	const most = 5
	list := strings.Join(denied[:min(len(denied), most)], ", ")
	if len(denied) > most {
		list += fmt.Sprintf(" and %d more", len(denied)-most)
	}
	return info(report.CodeDeniedInHistory,
		"git tracks these denied paths, so a command can still read them from its history: %s", list)
}

// GitSeesDenials says why git in the checkout at top could not be made to take the denied paths for unchanged.
func GitSeesDenials(top, why string) report.Notice {
	return info(report.CodeGitSeesDenials, "git may fail at the denied paths in %s, or take them for changed: %s",
		top, why)
}
