// Package login keeps an agent's tokens outside its sandboxes. The agent logs in as it always does, and gets
// stand-ins, which stay valid while the tokens behind them are refreshed.
//
// A Store is one JSON file: a record. It is replaced as a whole, under the lock of its directory.
//
// # Behaviour
//
//   - The login page opens in your browser, and the port that it comes back to is published for 15 minutes. No other
//     page opens. On macOS, an agent that ignores BROWSER shows the address instead.
//   - The proxy keeps the tokens in the vendor's answer, and gives the agent stand-ins. It refreshes for one sandbox
//     at a time, and all get the new token.
//   - The first login serves all your projects, and so does the next once the vendor refuses that one. An API key
//     that the host's agent has stored counts as the first. Any other login serves its workspace alone, so that one
//     project cannot lead the others to its own account. cordon agent NAME --logout forgets them all.
//   - A key that you paste inside can be read until that run ends. It is then kept outside, for that workspace.
//   - The tokens of an MCP server that you log in to inside stay in the workspace's folder, where commands can read
//     them.
package login
