// Package placeholder makes the empty directories on the host that keep a denied path from being
// created, since a mount needs a mount point. It runs in the keeper.
//
// Removing a placeholder would also remove every other run's mount on it. So each has a file in a
// registry, which its users lock. Whoever finds that file unlocked removes both.
package placeholder
