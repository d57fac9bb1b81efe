package doctor

import (
	"testing"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/plan"
)

func TestTheProbeOverrulesTheTable(t *testing.T) {
	leaky := judge(plan.Container, 9, trial{held: map[plan.Feature]bool{plan.FeatureGuards: false, plan.FeatureWrites: true}})
	if !leaky.Usable || leaky.Walls[plan.FeatureGuards].Holds || !leaky.Walls[plan.FeatureWrites].Holds || leaky.Walls[plan.FeatureNetwork].Probed {
		t.Errorf("with a broken guard: %+v", leaky)
	}
	if open := judge(plan.Container, 9, trial{held: map[plan.Feature]bool{plan.FeatureNetwork: false}}); open.Usable {
		t.Errorf("with an open network: %+v", open)
	}
	if lucky := judge(plan.Landlock, 9, trial{held: map[plan.Feature]bool{plan.FeatureGuards: true}}); lucky.Walls[plan.FeatureGuards].Holds {
		t.Errorf("a wall that the backend lacks: %+v", lucky)
	}
}

func TestOnlyTheMissingLimitsAreNamed(t *testing.T) {
	title := backend.RowOf(plan.FeatureLimits).Title
	gaps := []backend.Gap{{Title: title, Reason: "--cpus", Why: "it needs a cgroup"}, {Title: title, Reason: "--memory", Why: "it needs a cgroup"}}
	limits := judge(plan.Container, 9, trial{gaps: gaps}).Walls[plan.FeatureLimits]
	if limits.Holds || limits.Why != "for --cpus and --memory it needs a cgroup" {
		t.Errorf("got %+v", limits)
	}
}
