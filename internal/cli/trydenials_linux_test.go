package cli

import (
	"testing"

	"github.com/cordon-sandbox/cordon/internal/plan"
)

func TestYamaCanRuleOutWatching(t *testing.T) {
	for _, test := range []struct {
		backend      plan.Backend
		scope        string
		isRoot, want bool
	}{
		{plan.Container, "2", false, true},
		{plan.Container, "3", true, false},
		{plan.Landlock, "1", false, true},
		{plan.Landlock, "2", false, false},
		{plan.Landlock, "2", true, true},
		{plan.Landlock, "3", true, false},
	} {
		if got := canWatch(test.backend, test.scope, test.isRoot); got != test.want {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}
