package plan

// Options hold what a request asks for besides its Policy.
type Options struct {
	// Environ is what the command's environment is made from.
	Environ []string
	// Vault gets the secrets and the certificate authority. If it is nil, they are dropped.
	Vault *Vault
	// PolicyFiles are the files that the Policy was read from. The command cannot change them.
	PolicyFiles []string
	// TypedDenials are the values of --deny, as they were typed. The Policy has each either
	// like that, or joined to the working directory. A glob among them that matches nothing gets a notice.
	TypedDenials []string
	// Denials has the sandbox watched for what it refuses.
	Denials bool
	// ReadOnly takes back every grant but those to read, whatever the preset.
	ReadOnly bool
	// KeepProtections has the plain preset hide credentials, scrub the environment and guard what
	// the host would execute, as the other presets do. It grants nothing.
	KeepProtections bool
	// WholeAgent gives the Policy's agent the registries and the user's base URLs,
	// and has a person asked about other hosts.
	WholeAgent bool
	// RunsCordon makes cordon's own binary visible inside.
	RunsCordon bool
	// Named says that the sandbox outlasts its commands. Its Policy is resolved again as
	// the host changes: it keeps its first grants, and takes on each new restriction.
	Named bool
	// CommandDirs are the real paths of the working directories of a named sandbox's commands.
	CommandDirs []string
}
