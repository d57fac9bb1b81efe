// Package mxc is the Windows backend: the process security environment, through
// Microsoft's wxc-exec. It has not run on Windows.
//
// # Behaviour
//
// It needs Windows 11 24H2 with the updates of August 2026, and wxc-exec.exe from npm's @microsoft/mxc-sdk 1.0.1,
// beside cordon or at the absolute path in CORDON_WXC_EXEC. Before each run cordon probes for the process security
// environment, and takes no tier that edits ACLs.
//
//   - The config, of at most 16 MiB, lies in a folder that is denied to every command. Paths, arguments and variables
//     must be Unicode. SystemRoot and LOCALAPPDATA are always set. TEMP and TMP lead to the private folder; one that
//     --env sets is writable, unless a rule closes it.
//   - Reading everything means each drive's root and what that holds at launch.
//   - A batch file gets no argument with ", %, ! or a line break, which cmd.exe would interpret.
//   - --allow-host, --forward and --publish need --best-effort, since the loopback cannot be opened one way.
//   - A Job Object holds the limits and ends the tree, at once on a timeout. The launcher's own failures give 1 or
//     4294967295.
//   - Older builds cannot open the host's loopback. --net host then reaches all but that, and named hosts and ports
//     are refused.
//   - Programs from the Microsoft Store are refused, its python and pwsh among them. Git's bash, and so its shell
//     hooks, are reported not to start. cordon serve gives scripts to PowerShell.
package mxc
