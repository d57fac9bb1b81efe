package supervisor

import (
	"fmt"

	"github.com/cordon-sandbox/cordon/internal/workspace/changes"
	"github.com/cordon-sandbox/cordon/report"
)

// seal ends a review, once nothing writes to its layers. held may be nil.
func seal(held *changes.Review, result *report.Report) (notices []string) {
	if held == nil {
		return nil
	}
	id, summary, err := held.End()
	switch result.Changes = id; {
	case err != nil:
		return []string{fmt.Sprintf("the changes are kept as %s, but cannot be listed: %v", id, err)}
	case id == "":
		return nil
	default:
		return []string{fmt.Sprintf("held back: %s; `cordon changes diff %s` shows that, and `apply` or `discard` in place of `diff` decides", summary, id)}
	}
}
