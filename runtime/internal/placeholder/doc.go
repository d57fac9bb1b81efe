// Package placeholder makes the empty directories that keep a denied path from being
// created: a mount needs something to lie on.
//
// Removing one would knock every other run's mount off it. So each has a file in
// a registry, which its users lock, and whoever finds that unlocked removes both.
package placeholder
