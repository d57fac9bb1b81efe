// Package router serves a sandbox's routes: its proxy, its lookups, and its published and forwarded ports.
//
// # The proxy and the ports
//
// A socket belongs for life to the network namespace that it was made in. So the supervisor asks nsinit for new
// sockets, and listens or connects on the sandbox's loopback itself. No process relays inside, and the sandbox's
// network has no other interface. Plain HTTP goes through Go's server and reverse proxy. A tunnel copies through a
// small buffer, and hands a busy stream to splice in short bursts: held all the time, its pipes would use up the
// user's allowance.
//
// For clients that know no proxy, the supervisor listens at the name server's own address and at each address that it
// hands out. A local route makes such an address the sandbox's, so no file in /etc is replaced. In the landlock
// backend, an entry in the table of sockets does that.
//
// Keys and the authority's key lie in a Vault beside the Plan, which has only stand-ins and certificates. A stand-in
// is as long as its key, so an echo is replaced in place, and an answer keeps its length. Questions reach cordon ask
// as files in the state folder, which every backend denies.
//
// # Clients that know no proxy
//
// On Linux, cordon answers the sandbox's lookups itself, and asks no other server. An allowed name gets an address in
// 198.18.0.0/15, where its allowed ports lead through the same checks as the proxy. So does an allowed address, and
// an allowed name in /etc/hosts. Any other name does not exist, so a download fails at once, also with no flag at
// all. Cordon names the --allow-host for it.
//
//   - Only TCP is carried. A range of addresses is reached only through the proxy.
//   - A name in /etc/hosts resolves even if it is not allowed, and then leads nowhere.
//   - A server inside cannot have a port on all addresses while an allowed host is served on that port. Bind it to
//     127.0.0.1.
//   - In the landlock backend, a resolver that checks where an answer comes from, as musl's and c-ares do, may ignore
//     cordon's.
//   - Cordon answers at the name server that /etc/resolv.conf had when the sandbox started.
package router
