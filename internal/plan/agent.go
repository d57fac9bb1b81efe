package plan

import (
	"errors"
	"fmt"

	"github.com/cordon-sandbox/cordon/compat/agent"
	"github.com/cordon-sandbox/cordon/policy"
)

// addAgent lays the Policy over what its agent needs.
func (r *resolver) addAgent() error {
	name := r.policy.Agent
	if name == "" || r.options.ReadOnly || r.isPlain() {
		return nil
	}
	needs, err := agent.NeedsOf(name)
	if err != nil {
		return fmt.Errorf("--agent: %w", err)
	}
	if r.plan.State == "" {
		return errors.New("--agent: cordon has no folder to keep its login in; point XDG_STATE_HOME at one that you can write")
	}
	r.plan.AgentDir = r.plan.State.Agent(string(name))
	r.rules.add(Rule{Path: r.plan.AgentDir, Access: Write, IsDir: true, Kept: true, Reason: "the agent's own settings, login and history"})
	r.policy = needs.Policy(r.plan.AgentDir, r.policy.Net.Mode).Merge(r.policy)
	if r.policy.Net.Mode != policy.NetHost {
		r.plan.Demands = append(r.plan.Demands, Need{Feature: FeatureRoutes, Weight: Asked, Reason: "the hosts of --agent, which --net host would open with all others"})
	}
	return nil
}
