package specs

import rspec "github.com/opencontainers/runtime-spec/specs-go"

// Only a sandbox's spec has these mount options and types.
const (
	// OptionNoFail marks, as in fstab, a mount whose path may have gone, or an
	// overlay that the file system may refuse.
	OptionNoFail = "nofail"
	// OptionPlaceholder has an empty directory made on the host, for the time of the
	// run, if the path is missing.
	OptionPlaceholder = "x-cordon.placeholder"
	// OptionMask marks a mount that hides its path, be that a file or a directory.
	OptionMask = "x-cordon.mask"
	// OptionShared has what is written to a tmpfs, an overlay or a text go to one tmpfs, with all the mounts that
	// have this option and the same size. That size then bounds them together.
	OptionShared = "x-cordon.shared"
	// OptionCow overlays the source, and drops what is written.
	OptionCow = "x-cordon.cow"
	// OptionCache adds to OptionCow what earlier runs wrote.
	OptionCache = "x-cordon.cache"
	// OptionKeep adds to OptionCache what this run writes.
	OptionKeep = "x-cordon.keep"
	// OptionRedirected is followed by a path among the redirected caches. OptionCache also shows what that holds.
	OptionRedirected = "x-cordon.redirected="
	// OptionReview is for --review. It overlays the destination, with the upper and work directories in the source.
	OptionReview = "x-cordon.hold"
	// OptionHome marks the bind mount of a sandbox's own home directory. That is made if it is missing,
	// with the mount points and links that the spec has in it.
	OptionHome = "x-cordon.home"
	// OptionWhiteout marks the mask of a path that the host lacks, in an overlay. The overlay then never
	// shows the host's file, and needs no mask there.
	OptionWhiteout = "x-cordon.whiteout"
	// OptionLayered mounts as bubblewrap does: once, over all that came before, and on
	// a mount point that is made if it is missing, also where that writes to the host.
	OptionLayered = "x-cordon.layered"
	// OptionBase64 says that the source of a TypeText is in base64, since a source cannot hold a NUL.
	OptionBase64 = "x-cordon.base64"
	// TypeSymlink is a symbolic link to the mount's source, made as OptionLayered would.
	TypeSymlink = "x-cordon.symlink"
	// TypeText is a file whose content is the mount's source.
	TypeText = "x-cordon.text"
)

// These are the modes of a directory's mask.
const (
	// MaskPassable can be entered, for what is granted beneath it, but not listed. Other names are missing in it.
	MaskPassable = "mode=111"
	// MaskClosed refuses to look up any name.
	MaskClosed = "mode=000"
)

// Mask returns the mount that makes reading path an error. The OCI's maskedPaths
// would make it read as empty.
func Mask(path string, isDir bool) rspec.Mount {
	if isDir {
		return Fresh("tmpfs", path, "nodev", "noexec", "ro", MaskPassable, OptionMask)
	}
	// A device under nodev cannot be opened.
	options := []string{"bind", "ro", "nosuid", "nodev", OptionMask}
	return rspec.Mount{Destination: path, Type: "bind", Source: "/dev/null", Options: options}
}

// Fresh returns the mount of a new file system, without setuid programs.
func Fresh(fsType, destination string, options ...string) rspec.Mount {
	options = append([]string{"nosuid"}, options...)
	return rspec.Mount{Destination: destination, Type: fsType, Source: fsType, Options: options}
}
