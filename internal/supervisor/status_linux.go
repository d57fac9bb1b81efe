package supervisor

import (
	"slices"

	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/policy"
)

// Describe fills in what info says of the sandbox's Policy, which includes the user's own file.
func (in *Instance) Describe(info *control.SandboxInfo) {
	current := in.policy()
	info.Workspace, info.Backend = in.Workspace(), string(in.backend)
	info.Net, info.Quiet = current.Net, policy.On(current.Quiet)
	if in.router != nil {
		info.Net.Publish = in.router.Published()
	}
}

func (in *Instance) policy() policy.Policy {
	if in.guards != nil {
		return in.guards.policy()
	}
	in.single.mu.Lock()
	defer in.single.mu.Unlock()
	return in.single.inputs.Policy
}

// Status is Describe, with the ports and the processes as they are now.
func (in *Instance) Status(info *control.SandboxInfo) error {
	return in.whileOpen(func() error {
		in.Describe(info)
		info.Processes = processes()
		if in.router == nil || in.plan.Load().HostNetwork {
			return nil
		}
		servers := in.router.Servers()
		for _, p := range info.Net.Publish {
			port := uint16(p.Inside)
			listens := slices.Contains(servers, port)
			info.Ports = append(info.Ports, control.Port{Port: port, HostPort: uint16(p.Host), Listening: listens})
		}
		for _, port := range servers {
			if !slices.ContainsFunc(info.Ports, func(p control.Port) bool { return p.Port == port }) {
				info.Ports = append(info.Ports, control.Port{Port: port, Listening: true})
			}
		}
		return nil
	})
}
