// Package layers keeps what runs add to a cache, as a stack of overlay layers. It runs in the keeper.
//
// A run reads the layers that exist when it starts, and writes to a directory of
// its own, which becomes the newest layer when it ends. A layer in use never
// changes, so concurrent runs neither corrupt nor wait for each other. Layers
// that nobody uses are merged, one rename at a time, and the stack shows the
// same files after each: a crash loses nothing that was committed. A layer is on
// disk before it is committed, so a loss of power leaves no torn file in one.
//
// A run that wrote nothing leaves its empty directory for the next.
package layers
