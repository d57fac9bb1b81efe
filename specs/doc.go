// Package specs reads, checks and writes OCI runtime specs, with cordon's additions: a Landlock section,
// and an extension for sandboxes. It is pure Go, and is used by the supervisor, the keeper and the OCI runtime.
//
// # Additions to the spec
//
//   - process.landlock: As proposed in runtime-spec pull requests 1111 and 1241, plus the rights ioctl_dev and
//     resolve_unix and the list scoped. A printed spec names what its kernel enforces and turns best effort off, so
//     an older kernel refuses it.
//   - cordon.version: The format of this key: 1.
//   - cordon.symlinks: Links to make in private and closed folders, so that a granted path keeps its spelling.
//   - cordon.closedDirs: Empty folders with mode 000 to make there, so that a folder beside the workspace is refused,
//     and not missing.
//   - cordon.escaped: Arguments, variables and paths are percent-encoded, because one is not UTF-8.
//   - cordon.pins: Paths that cannot be renamed. Each gets a mount that the writable one then covers, so that renames
//     across it still work.
//   - cordon.filter: A compiled seccomp program, in base64. It is loaded between fork and exec, so it cannot forbid
//     what nsinit needs.
//   - cordon.setAside: Paths to rename if they appear.
//   - cordon.checkouts: The git work trees that hold denied paths.
//   - cordon.state, cordon.bestEffort: Where layers and placeholders are kept; whether a limit may be left out.
//   - mount options and types: nofail, and those that start with x-cordon..
//
// The timeout, the proxy, the terminal and the notices about changed settings are the supervisor's, and lie outside
// the spec.
//
// # Landlock in a bundle
//
//   - handledAccess, or ruleset: What is denied unless a rule grants it. What is left out stays allowed, except
//     refer.
//   - .handledAccessFS: execute, read_file, read_dir, write_file, truncate, remove_file, remove_dir, make_reg,
//     make_dir, make_sym, make_sock, make_fifo, make_char, make_block, refer; and cordon's ioctl_dev and
//     resolve_unix.
//   - .handledAccessNetwork: bind and connect, for TCP.
//   - .scoped: Cordon's signal and abstract_unix_socket: neither reaches out of the confined processes.
//   - rules: Grants, by absolute path in the container and by port. A port is a number or a string.
//   - enableBestEffort, or disableBestEffort: By default a right that the kernel lacks, or a missing path, is a
//     warning. Without best effort it is an error.
//
// An unknown key or right, or a grant of a right that is not handled, is always an error.
//
// Each annotation and section is a layer of its own, and an act must pass them all, so whoever writes an annotation
// can only tighten. They turn noNewPrivileges on. Another key with that prefix is an error, so that a typo leaves
// nothing unconfined. A section in the process file of an exec is one more layer.
package specs
