package changes

import (
	"fmt"
	"os"

	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/workspace/apply"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// steps returns what is left to do for the chosen entries.
func (a *applier) steps(forced bool) (steps []apply.Step, err error) {
	// firstNames holds a path for each file with several hard links, by its inode in the layer.
	firstNames := map[uint64]string{}
	for _, e := range a.chosen {
		// A directory that is there may still lack its mode.
		if a.done[e] && (a.Held || e.Kind == unchanged || e.Now.Type != tree.Directory) {
			continue
		}
		step, err := a.step(e)
		if err != nil {
			return nil, err
		}
		step.Recursive = forced
		if step.Node != nil && step.Node.Links > 1 {
			step.SameAs = firstNames[step.Node.Inode]
			if step.SameAs == "" {
				firstNames[step.Node.Inode] = step.Path
			}
		}
		steps = append(steps, step)
	}
	return steps, nil
}

// step describes what the run left at e's path.
func (s *Set) step(e *Entry) (apply.Step, error) {
	step := apply.Step{Path: e.path()}
	if e.Now.Type == "" {
		return step, nil
	}
	if e.Now.Type == tree.Directory {
		step.Node = &tree.Node{Type: tree.Directory, Mode: e.Now.Mode, UID: e.Now.UID, GID: e.Now.GID}
		return step, nil
	}
	upper := s.content(e.path())
	file, err := lstat(upper)
	if err != nil && !hostfs.IsAbsent(err) {
		return step, err
	}
	if !file.Is(e.Now.Type) || file.Size != e.Now.Size {
		return step, fmt.Errorf("the change set has lost %s; `discard PATH` drops that change", upper)
	}
	file.Mode = e.Now.Mode
	// Only a file that the run edited keeps its owner, where the caller may give it one.
	if !isCopiedUp(upper) {
		file.UID, file.GID = 0, 0
	}
	if s.Held {
		file.UID, file.GID = e.Now.UID, e.Now.GID
	}
	step.Node = file
	step.Open = func() (*os.File, error) { return openRead(upper) }
	step.Finish = func(to *os.File) { copyMetadata(upper, file, to) }
	return step, nil
}
