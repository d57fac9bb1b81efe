// Package shell is cordon-shell: it runs a script in the standing sandbox of its caller's workspace.
//
// # The shell
//
// It runs bash, or sh where there is none. It takes -e, -l, -u, -v and -x besides -c, and words after the script
// become $0, $1 and so on. It has no flags for the sandbox: the rules are those of your policy file.
//
//   - The sandbox: It is a named one, for the workspace of the current folder. The first script starts it, and it
//     ends once none has run for 30 minutes. cordon status has its name, for cordon allow and cordon down.
//   - What lasts: /tmp, the loopback and background processes. Variables do not.
//   - cd: If it is a script's last command, the later scripts that the same process starts from the same folder run
//     there. In cd web && make it holds for that script alone.
//   - A changed policy: It holds from the next script on. The sandbox starts anew for that, which ends what runs in
//     it, and a notice says so. So it does after a crash, an upgrade, or when the host has replaced the workspace.
//   - A failure of cordon's: Nothing runs, and the status is 125.
//   - Inside a sandbox: The script runs in that one.
//
// The values of net.secrets are those of the script that started the sandbox. After changing one, end it with cordon
// down.
//
// # Under Claude Code
//
//   - Confined: Each command of the Bash and Monitor tools. Your permission rules still judge it as the model wrote
//     it. If cordon-shell is missing, no command runs.
//
//   - Outside: Claude Code and its tools for files and the web. Your hooks and MCP servers, with their network and
//     tokens.
//
//   - The workspace: That of the folder in which Claude Code was started. Every cd within it lasts. For a folder of
//     --add-dir, add a write rule to your policy.
//
//   - Your shell: Commands run in bash or zsh, as Claude Code chooses, with your aliases and functions, less their
//     secrets. Claude Code's own wrapper around rm is not used.
//
//   - A hook that runs the project's code, such as npm run lint, runs on the host what a command may have changed.
//     Write it as cordon-shell -c 'npm run lint'.
//
//   - A project's own .claude/settings.json can set another prefix. A command's writes to that file are held, but the
//     file tools' are not.
//
//   - While a background process lives, what the file tools write counts as the sandbox's, for cordon undo and for
//     holding.
//
// Hooks and servers are told from commands by the variables that Claude Code 2.1.358 gives them, and make test-agents
// checks that against the real program. With a version that lacks them, or if you set AI_AGENT yourself, they are
// confined too.
package shell
