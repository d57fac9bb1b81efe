package defaults

// KernelDirs are mounted afresh in every sandbox.
var KernelDirs = []string{"/proc", "/sys", "/dev"}

// SharedMemory is private under every preset, since it is part of every fresh /dev.
var SharedMemory = Entry{Path: "/dev/shm", Reason: "shared memory"}

// RunDir is private where Landlock cannot close sockets by path. That also closes the
// sockets that services bind later.
var RunDir = Entry{Path: "/run", Reason: "the sockets of the host's services"}

// PrivateDirs are replaced by empty directories that end with the sandbox.
var PrivateDirs = []Entry{
	{Path: "/tmp", Reason: "temporary files"},
	{Path: "/var/tmp", Reason: "temporary files"},
}

// PrivateVariables name more private directories. Each Path is a variable alone.
var PrivateVariables = []Entry{
	{Path: "$TMPDIR", Reason: "temporary files"},
	{Path: "$XDG_RUNTIME_DIR", Reason: "the login session's sockets and tokens"},
}

// NeededPaths stay readable when they lie in, or lead through, a private directory.
var NeededPaths = []Entry{
	{Path: "/etc/resolv.conf", Reason: "name lookups"},
	{Path: "/run/current-system", Reason: "programs on NixOS and Guix"},
	{Path: "/run/opengl-driver", Reason: "graphics libraries on NixOS"},
}

// StandardDevices are those that every sandbox may use. /dev/pts is not among them, since the user's other
// terminals could be read there.
var StandardDevices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}
