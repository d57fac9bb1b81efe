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
//   - A file or a setting that the agent adds stays, for this workspace, and so does text at the end of your
//     instructions. A setting that would turn your hooks off does not.
//
//   - What the agent changes or removes of yours is back at the next start.
//
//   - Links are followed, but not to a credential store, and not where a command could have made them. --deny PATH
//     leaves a file out.
//
//   - A script in your home that a hook or a server runs comes along, and so does a page that your instructions
//     import. A path to a copied file leads to the copy. Other files in your home need --read.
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
//   - The key in one of the profile's variables goes to the vendor's API and to your base URL. That holds also if your
//     settings or a policy's net.secret_commands give it, and for the API key that the agent has stored on the host.
//
//   - A key in a provider's or a remote MCP server's settings, or in a variable that those name, goes to that server.
//
//   - One in other settings, such as a local MCP server's env, goes nowhere until --secret names a host for it.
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
