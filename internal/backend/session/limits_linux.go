package session

import (
	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/plan"
)

// LimitGaps returns a Gap for each limit that best effort left out.
func LimitGaps(unenforced []private.UnenforcedLimit) (gaps []backend.Gap) {
	for _, limit := range unenforced {
		gaps = append(gaps, backend.Gap{Feature: plan.FeatureLimits, Reason: limit.Flag, Why: limit.Why})
	}
	return gaps
}
