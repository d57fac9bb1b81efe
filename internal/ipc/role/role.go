// Package role names the jobs for which cordon executes its own binary again, and starts
// such a process. The table in internal/cli/roles.go says which function does each job.
package role

// A role's name is the argument by which the new process knows its job.
const (
	// Keeper builds a container sandbox's mounts, runs libcontainer, and cleans up.
	Keeper = "cordon:keeper"
	// Init is the first process inside a container sandbox. It starts the commands.
	Init = "cordon:init"
	// Reaper does Init's job on the host, in the backend that has no namespaces.
	Reaper = "cordon:reaper"
	// Idle does nothing. It is started only for its user namespace.
	Idle = "cordon:idle"
	// Confine applies Landlock in an OCI container, and then executes the container's program.
	Confine = "cordon:confine"
	// Lookup is an OCI hook that checks, at create, that the program for Confine exists.
	Lookup = "cordon:lookup"
	// Probe tries a sandbox's restrictions from inside, for doctor.
	Probe = "cordon:probe"
	// Connect is ssh's ProxyCommand. It takes the proxy's port, a host and a port.
	Connect = "cordon:connect"
	// Patch applies the patch on its standard input. It takes the directory to start from.
	Patch = "cordon:patch"
	// File reads, writes or lists a path from inside a sandbox. It takes the operation and the path.
	File = "cordon:file"
)
