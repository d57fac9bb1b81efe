package notice

import (
	"fmt"

	"github.com/cordon-sandbox/cordon/report"
)

// AgentSettingsBroken is for a file of the user's that cannot be parsed.
func AgentSettingsBroken(path string, err error) report.Notice {
	text := fmt.Sprintf("%s is malformed (%v), so the agent may ignore it; no key or base URL in it is used", path, err)
	return report.Notice{Code: report.CodeAgentSettings, Level: report.Warning, Text: text}
}

// AgentFileLeftOut is for a link among the user's files that a command could have made.
func AgentFileLeftOut(link, target string) report.Notice {
	text := fmt.Sprintf("the agent does not get %s, since a sandboxed command could have linked it to %s; "+
		"--read on that brings it along", link, target)
	return report.Notice{Code: report.CodeAgentSettings, Level: report.Warning, Text: text}
}

// LoginPageOpened tells which site's page a command had opened.
func LoginPageOpened(host string) report.Notice {
	return info(report.CodeAgentLogin, "a login page of %s was opened in your browser", host)
}

// LoggedIn tells whom a new login serves.
func LoggedIn(agent string, isShared bool) report.Notice {
	text := fmt.Sprintf("%s has logged in, for all your projects; `cordon agent %[1]s --logout` forgets that", agent)
	if !isShared {
		text = fmt.Sprintf("%s has logged in for this workspace alone, since your other projects have a login; "+
			"to change that one, run `cordon agent %[1]s --logout` and log in again", agent)
	}
	return report.Notice{Code: report.CodeAgentLogin, Level: report.Warning, Text: text}
}

// LoginNotKept says that an agent's file about its login could not be brought up to date.
func LoginNotKept(agent string, err error) report.Notice {
	return info(report.CodeCleanupFailed, "the login of %s could not be put away: %v", agent, err)
}
