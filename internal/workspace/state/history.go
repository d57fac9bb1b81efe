package state

import (
	"fmt"
	"os"
	"path/filepath"
)

// What earlier runs could do is remembered, so that none of it widens a later one.

func (d Dir) writableMark(dir string) string {
	return filepath.Join(string(d), "writable", Key(dir))
}

// MarkWritable records that a command can write dirs. Without a state directory it does nothing.
func (d Dir) MarkWritable(dirs ...string) error {
	for _, dir := range dirs {
		if d == "" || d.WasWritable(dir) {
			continue
		}
		if err := os.MkdirAll(d.writableMark(dir), 0o700); err != nil {
			return fmt.Errorf("record the run in %s: %w", d, err)
		}
	}
	return nil
}

// WasWritable reports whether dir itself was ever marked.
func (d Dir) WasWritable(dir string) bool {
	_, err := os.Lstat(d.writableMark(dir))
	return d != "" && err == nil
}
