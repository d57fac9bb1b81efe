// Package folder keeps the folder that an agent has in one workspace's sandboxes.
//
//	files/        the folder itself, and all that a sandbox can write
//	bin/xdg-open  asks cordon to open a login page
//	copied.json   the format's version, the workspace, and what came from the user's own folder
//
// # What comes along
//
// Each workspace has a folder of its own for the agent, which neither the host nor another project uses. Each start
// copies your model, permission rules, instructions, skills, commands, hooks and MCP servers into it. Your history
// stays out. A named sandbox starts once, at up.
//
//   - made a file, added a setting, or added text to the end of your instructions: It stays, for this workspace.
//
//   - changed or removed something of yours: Yours is back.
//
//   - A command can still change the agent's rules while a run lasts, or add one. Put what must hold in cordon's
//     flags.
//
//   - Links are followed, but not to a credential store, and not where a command could have made them. --deny PATH
//     leaves a file out.
//
//   - A path to one of the copied files, such as ~/.claude/hooks/check.sh, leads to the copy. Other files in your
//     home need --read.
//
//   - A proxy or a certificate file in the settings' env is left out. Cordon takes those of its own environment.
//
//   - A file that is malformed comes along without anything that looks like a key, and gets a notice.
//
//   - Past the limits the run is refused.
//
//   - The workspace's own agent settings are guarded, and what the agent writes there is held.
//
// # Keys
//
// Each key is a secret of the proxy, and the sandbox has only its stand-in.
//
//   - one of the profile's variables, also if your settings or a policy's net.secret_commands give it: the vendor's
//     API, and your base URL.
//
//   - a provider's or a remote MCP server's settings, or in a variable that those name: that server.
//
//   - the API key that your Codex, opencode or Claude Code has stored on the host: the vendor's API, and your base
//     URL.
//
//   - other settings, such as a local MCP server's env: no host, until you name one: --secret
//     GITHUB_TOKEN@api.github.com.
//
//   - Keys in settings are found by name and by shape. A short one under a name that says nothing is missed. The
//     report's redacted lists those that were found.
//
//   - Every command in the sandbox can do what a key allows at its host. Copilot's token is good for all of
//     api.github.com.
//
//   - The workspace's .env gives the agent no key. --secret OPENAI_API_KEY@api.openai.com takes it from there.
//
//   - Claude Code's apiKeyHelper runs inside, where it finds no key. Put its command under net.secret_commands, for
//     ANTHROPIC_API_KEY.
//
//   - Under --net host the proxy listens on the host's loopback, with a password, and the proxy variables lead there.
//
//   - The key itself passes with --pass-env NAME, if it is shorter than 8 bytes, and on Windows.
//
// # Where it is kept
//
//   - agent-folders/NAME/HASH: one workspace's settings and history (version 1). cordon cache clear leaves it.
//   - agent-logins/NAME: the tokens, in files that only you can read (version 1).
//   - agents/NAME: the one folder that 0.1.0 gave an agent, if you used that.
//
// A workspace's first run starts from a copy of that last one, without its keys, and without the transcripts that
// name another project. Indexes, such as a list of earlier prompts, come along whole. Its login becomes the shared
// one. Remove it once each project has had a run.
package folder
