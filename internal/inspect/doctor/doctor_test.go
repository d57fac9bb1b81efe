package doctor

import (
	"testing"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/plan"
)

func TestTheProbeOverrulesTheTable(t *testing.T) {
	type held = map[plan.Feature]bool
	leaky := judge(plan.Container, 9, trial{held: held{plan.FeatureGuards: false, plan.FeatureWrites: true}})
	if !leaky.Usable || leaky.Features[plan.FeatureGuards].Holds || !leaky.Features[plan.FeatureWrites].Holds ||
		leaky.Features[plan.FeatureNetwork].Probed {
		t.Errorf("with a broken guard: %+v", leaky)
	}
	if open := judge(plan.Container, 9, trial{held: held{plan.FeatureNetwork: false}}); open.Usable {
		t.Errorf("with an open network: %+v", open)
	}
	lucky := judge(plan.Landlock, 9, trial{held: held{plan.FeatureNames: true}})
	if lucky.Features[plan.FeatureNames].Holds {
		t.Errorf("a feature that the backend lacks: %+v", lucky)
	}
}

func TestOnlyTheMissingLimitsAreNamed(t *testing.T) {
	gaps := []backend.Gap{
		{Feature: plan.FeatureLimits, Reason: "--cpus", Why: "it needs a cgroup"},
		{Feature: plan.FeatureLimits, Reason: "--memory", Why: "it needs a cgroup"},
	}
	limits := judge(plan.Container, 9, trial{gaps: gaps}).Features[plan.FeatureLimits]
	if limits.Holds || limits.Why != "for --cpus and --memory it needs a cgroup" {
		t.Errorf("got %+v", limits)
	}
}
