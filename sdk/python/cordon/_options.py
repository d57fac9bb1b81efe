"""Generated from policy/policy.schema.json by `make docs`. Do not edit."""

import os
from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

Path = str | os.PathLike[str]


class PolicyOptions(TypedDict, total=False):
    """The keys of a policy. A time is a number of seconds, or text such as "1h30m"."""

    agent: str
    """Add what this coding agent needs: its API's hosts, the use of its key, and a folder with your settings."""
    allow_devices: Sequence[Path]
    """Device files, or folders of them, that the command may open."""
    allow_gpg_agent: bool
    """Sign and decrypt through gpg-agent, without seeing a key."""
    allow_hosts: Sequence[str]
    """Hosts that can be reached through cordon's proxy: example.com, *.example.com, an address or a range, with :PORT unless 80 and 443 are meant; or a group such as @npm."""
    allow_ptrace: bool
    """Let the command debug its own processes."""
    allow_push: Sequence[str]
    """Repositories that git may fetch, and the only branches on their hosts that it may push to, each as \"HOST[:PORT]/REPOSITORY:BRANCHES\"."""
    allow_requests: Sequence[str]
    """The only requests that their hosts take, each as \"METHOD HOST[:PORT]/PATH\". In PATH, * is a segment and ** many."""
    allow_sockets: Sequence[Path]
    """Unix sockets of the host that the command may connect to."""
    allow_ssh_agent: bool
    """Sign and log in through the SSH agent, without seeing a key."""
    allow_userns: bool
    """Let the command make user namespaces, as a browser's own sandbox does."""
    backend: Literal["auto", "container", "landlock", "seatbelt", "mxc"]
    """The mechanism that confines. The default, auto, is the strongest that works on the host."""
    best_effort: bool
    """Turn a rule that the host cannot enforce into a notice. Writes, the network and host services stay confined."""
    cache: Sequence[Path]
    """Folders whose writes are kept for this workspace's later runs, while the host's copy never changes."""
    cow: Sequence[Path]
    """Writable paths whose writes are dropped. Each must exist."""
    cow_if_exists: Sequence[Path]
    """Like cow, for paths that may be missing."""
    cpus: float
    """How many processors' time the tree may use, such as 0.5 or 4."""
    denials: bool
    """List all that the sandbox refuses, with the flags that would allow it."""
    deny: Sequence[Path]
    """Unreadable paths and globs. Globs match at launch."""
    deny_hosts: Sequence[str]
    """Hosts that cannot be reached even if allowed; without :PORT, on any port."""
    deny_requests: Sequence[str]
    """Requests that are refused even if allowed, written likewise; without :PORT, on any port."""
    discard_cache: bool
    """Drop what this run writes to caches."""
    env: Mapping[str, str]
    """Variables and their values. A number or boolean is passed as written."""
    forward: Sequence[int]
    """Ports of the host's loopback to show inside."""
    memory: str
    """Memory, including what the private folders hold, such as 2GiB."""
    net: Literal["none", "host", "ask"]
    """none, the default, is a loopback of the sandbox's own; ask also asks a person about each new host; host is the host's network."""
    pass_env: Sequence[str]
    """Variables to keep although they would be scrubbed."""
    pids: int
    """How many processes and threads there may be."""
    preset: Literal["workspace", "read-only", "strict", "plain"]
    """The sandbox to start from. The default is workspace."""
    publish: Sequence[int | str]
    """Ports of the sandbox to show on the host's loopback: PORT or \"HOSTPORT:PORT\". A HOSTPORT of 0 picks a free one."""
    quiet: bool
    """Keep all notices but warnings off stderr."""
    read: Sequence[Path]
    """Read-only paths and globs. Globs match at launch."""
    review: bool
    """Hold back all that is written to the workspace and to files.write, for `cordon changes`."""
    secret_commands: Mapping[str, str]
    """A shell command that prints each secret, by name, for a caller without that variable. It runs on the host."""
    secret_files: Mapping[str, str]
    """The file that holds each secret, by name, for a caller without that variable."""
    secrets: Sequence[str]
    """Keys that the command can use and cannot see, each as \"NAME@HOST[:PORT]\"."""
    timeout: float | str
    """When the tree gets SIGTERM, such as 30s or 1h30m. SIGKILL follows two seconds later."""
    tmp_size: str
    """The size of all private folders together, such as /tmp. The default is a quarter of the host's memory."""
    undo_disable: bool
    """Keep no restore point."""
    undo_max_age: float | str
    """How long a run can be undone, such as 72h. The default is 14d."""
    undo_max_size: str
    """How much is kept for one workspace. One file may take a quarter. The default is 4GiB."""
    unguard: Sequence[Path]
    """Folders in which no default guard applies, such as a build folder that holds repositories."""
    workspace: Path
    """The writable folder. The default is the top of the git checkout, or else the current folder."""
    write: Sequence[Path]
    """More writable files and folders. Each must exist."""
    write_if_exists: Sequence[Path]
    """Writable paths that may be missing."""


# Each option's table, key and form in the schema.
KEYS = {
    "agent": ("", "agent", "string"),
    "allow_devices": ("allow", "devices", "paths"),
    "allow_gpg_agent": ("allow", "gpg_agent", "boolean"),
    "allow_hosts": ("net", "allow_hosts", "hosts"),
    "allow_ptrace": ("allow", "ptrace", "boolean"),
    "allow_push": ("net", "allow_push", "rules"),
    "allow_requests": ("net", "allow_requests", "rules"),
    "allow_sockets": ("allow", "sockets", "paths"),
    "allow_ssh_agent": ("allow", "ssh_agent", "boolean"),
    "allow_userns": ("allow", "userns", "boolean"),
    "backend": ("", "backend", "string"),
    "best_effort": ("", "best_effort", "boolean"),
    "cache": ("files", "cache", "paths"),
    "cow": ("files", "cow", "paths"),
    "cow_if_exists": ("files", "cow_if_exists", "paths"),
    "cpus": ("limits", "cpus", "cpus"),
    "denials": ("", "denials", "boolean"),
    "deny": ("files", "deny", "paths"),
    "deny_hosts": ("net", "deny_hosts", "hosts"),
    "deny_requests": ("net", "deny_requests", "rules"),
    "discard_cache": ("files", "discard_cache", "boolean"),
    "env": ("env", "set", "object"),
    "forward": ("net", "forward", "ports"),
    "memory": ("limits", "memory", "size"),
    "net": ("net", "mode", "string"),
    "pass_env": ("env", "pass", "names"),
    "pids": ("limits", "pids", "count"),
    "preset": ("", "preset", "string"),
    "publish": ("net", "publish", "publications"),
    "quiet": ("", "quiet", "boolean"),
    "read": ("files", "read", "paths"),
    "review": ("files", "review", "boolean"),
    "secret_commands": ("net", "secret_commands", "object"),
    "secret_files": ("net", "secret_files", "object"),
    "secrets": ("net", "secrets", "rules"),
    "timeout": ("limits", "timeout", "time"),
    "tmp_size": ("limits", "tmp_size", "size"),
    "undo_disable": ("undo", "disable", "boolean"),
    "undo_max_age": ("undo", "max_age", "time"),
    "undo_max_size": ("undo", "max_size", "size"),
    "unguard": ("files", "unguard", "paths"),
    "workspace": ("files", "workspace", "path"),
    "write": ("files", "write", "paths"),
    "write_if_exists": ("files", "write_if_exists", "paths"),
}
