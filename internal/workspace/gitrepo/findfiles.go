package gitrepo

import (
	"path/filepath"
	"slices"
)

// maxListed is the number of directories within which FindHidden goes deeper than Find.
const maxListed = 300

// FindHidden returns the paths beneath root whose names start with a dot and are wanted. It looks in every
// directory that Find looks in, and then in each further level that keeps the total within maxListed.
func FindHidden(root string, wanted func(name string) bool) (found []string) {
	listed := 0
	level := []string{root}
	for depth := 0; len(level) > 0 && (depth <= searchDepth || listed+len(level) <= maxListed); depth++ {
		var next []string
		for _, path := range level {
			dir, subdirs, err := currentDir.list(path, func(name string) {
				if wanted(name) {
					found = append(found, filepath.Join(path, name))
				}
			})
			if err != nil {
				continue
			}
			dir.close()
			for _, name := range subdirs {
				if name != ".git" && name != "node_modules" {
					next = append(next, filepath.Join(path, name))
				}
			}
		}
		listed += len(level)
		level = next
	}
	slices.Sort(found)
	return found
}
