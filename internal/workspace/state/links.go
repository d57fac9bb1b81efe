package state

import "path/filepath"

// LinkMemo returns the file that has the memo of the last search for hard links.
func (s Store) LinkMemo() string { return filepath.Join(s.dir, "links") }
