package sandbox

import (
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/policy"
)

// A Resolution is what a Cmd's sandbox would be on this host.
type Resolution struct {
	// Workspace is a real path.
	Workspace string
	// Policy is the Cmd's, laid over the user's own file.
	Policy policy.Policy
	// Binary is the real path of the cordon that would run it.
	Binary string
	// Paths has an entry for each that was asked about.
	Paths []Path
}

// A Path says what a command could do at one.
type Path struct {
	// Real has its links resolved. It need not exist.
	Real string
	// Visible says that the host's file can be read, and Writable that a write changes it.
	Visible, Writable bool
	// Closed says that it is out of sight only as one of the user's files, and is no secret that cordon knows of.
	Closed bool
	// Private says that it lies in a directory that ends with the sandbox, such as /tmp.
	Private bool
	// Guarded says that the host executes or obeys what is there, as with a git hook or the user's own policy.
	Guarded bool
	// Restricted says that a rule which the user wrote keeps writes from reaching it.
	Restricted bool
}

// Resolve works out c's sandbox, and runs nothing. A relative path starts at Dir.
// If cordon refuses, the error is a *SetupError.
func (c *Cmd) Resolve(paths ...string) (*Resolution, error) {
	request, err := c.request()
	if err != nil {
		return nil, failedSetup(err)
	}
	request.Args = paths
	request.Denials = false
	request.Unconfined = false
	var found control.Resolution
	binary, _, err := c.ask(control.KindResolve, request, &found)
	if err != nil {
		return nil, err
	}
	r := &Resolution{Workspace: string(found.Workspace), Policy: found.Policy, Binary: realPath(binary)}
	for _, path := range found.Paths {
		r.Paths = append(r.Paths, Path{
			Real:       string(path.Real),
			Visible:    path.Visible,
			Closed:     path.Closed,
			Writable:   path.Writable,
			Private:    path.Private,
			Guarded:    path.Guarded,
			Restricted: path.Restricted,
		})
	}
	return r, nil
}
