package private

import "github.com/cordon-sandbox/cordon/internal/base/rawtext"

// GitNews is what the keeper found when it made git take the denied paths for unchanged.
type GitNews struct {
	// InHistory lists the denied paths in which git tracks files, and of which the user was never told.
	InHistory []rawtext.String `json:"in_history,omitempty"`
	Failures  []GitFailure     `json:"failures,omitempty"`
}

// A GitFailure says why git may notice the denied paths of the checkout at Top.
type GitFailure struct {
	Top rawtext.String `json:"top"`
	Why rawtext.String `json:"why"`
}
