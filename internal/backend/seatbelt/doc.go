// Package seatbelt is the macOS backend. It has not run on macOS.
//
// # Behaviour
//
// /usr/bin/sandbox-exec runs the command under a profile that denies by default. Paths are its parameters, and never
// its text; together they may take 512 KiB. Cordon first runs true under it, so that a profile that macOS refuses
// gives 125.
//
// The command has a process group, which ends with it, but not if cordon is killed by SIGKILL. It can bind Unix
// sockets only in $TMPDIR. The keychain is closed, and so are the preferences' daemon and the clipboard. macOS allows
// no sandbox inside another, so SwiftPM needs --disable-sandbox.
//
// $TMPDIR lies in /private/tmp. Variables lead zsh, Claude Code and xcrun there too, and a mktemp that comes first in
// PATH leads Apple's; by its full path, or after a login shell has reordered PATH, that needs a template.
// Certificates come from /etc/ssl/cert.pem, and Java uses IPv4.
//
// A published server must bind 127.0.0.1; one that binds every address may be open to your network. A missing folder
// above a denied path cannot be made. With --allow-host the command can ask the system's certificate checker, which
// makes requests of its own, past the proxy.
package seatbelt
