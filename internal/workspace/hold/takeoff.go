package hold

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/workspace/apply"
	"github.com/cordon-sandbox/cordon/internal/workspace/changes"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// jobID is in the names of the files that wait to be put back.
const jobID = "hold"

func (c Change) afterStep() apply.Step {
	return apply.Step{Path: c.Path, Node: c.After, Open: c.OpenAfter}
}

// carryOut writes what has passed, and holds the rest.
func (in *inspection) carryOut(d decision) {
	for _, c := range d.passed {
		if in.write([]apply.Step{c.afterStep()}) == nil {
			d.accepted = append(d.accepted, c)
		} else {
			d.held = append(d.held, heldChange{Change: c, anchor: c.Path})
		}
	}
	for _, c := range d.accepted {
		in.memory.settle(c.afterStep(), in.Began)
	}
	var files []changes.HeldFile
	var held []heldChange
	for _, h := range d.held {
		in.markHeld(h.Change)
		if h.After != nil && h.After.Type != tree.File && h.After.Type != tree.Link {
			in.setAside(h)
			continue
		}
		root := in.rootOf(h.Path)
		if root == "" {
			root = paths.Parent(h.Path)
		}
		isStale := !h.OnHost && h.config == nil && !h.isBeforeOnHost()
		files = append(files, changes.HeldFile{Step: h.afterStep(), Root: root, Config: h.config, Stale: isStale})
		held = append(held, h)
	}
	if len(held) > 0 {
		in.holdInSet(files, held)
	}
}

func (in *inspection) holdInSet(files []changes.HeldFile, held []heldChange) {
	id, err := "", errors.New("cordon has no folder to keep its state in")
	if in.holder.State != "" {
		id, err = changes.Hold(in.holder.State, in.workspace(), files, func() error { return in.takeOff(held) })
	}
	// The keeper or the user may have moved a file since the scan.
	if gone := slices.IndexFunc(held, heldChange.hasVanished); id == "" && gone >= 0 {
		if len(held) > 1 {
			in.holdInSet(slices.Delete(files, gone, gone+1), slices.Delete(held, gone, gone+1))
		}
		return
	}
	if id != "" {
		in.tell(id, held)
	}
	if err == nil {
		return
	}
	in.holder.notices = append(in.holder.notices, notice.NotHeld(err))
	if id == "" {
		for _, h := range slices.Backward(held) {
			in.setAside(h)
		}
	}
}

func (h heldChange) hasVanished() bool {
	_, err := os.Lstat(h.Path)
	return h.OnHost && h.After != nil && errors.Is(err, fs.ErrNotExist)
}

// takeOff puts back the earlier files. The held ones must be safe elsewhere.
func (in *inspection) takeOff(held []heldChange) (err error) {
	var steps []apply.Step
	guards := map[string]bool{}
	for _, h := range held {
		guards[h.anchor] = guards[h.anchor] || h.isLayered
		// A file that has changed again is left to the next inspection, which follows at once.
		now := leaf(onHost(h.Path))
		if h.OnHost && (now == nil) == (h.After == nil) && (now == nil || isSameVersion(now, h.After)) {
			steps = append(steps, h.restoringStep())
		}
	}
	if in.write(steps) != nil {
		// One file that cannot be written must not keep the others on the host.
		for _, step := range slices.Backward(steps) {
			err = errors.Join(err, in.write([]apply.Step{step}))
		}
	}
	for _, step := range steps {
		in.memory.settle(step, in.Began)
		in.removeNewDirs(step.Path, guards)
	}
	return err
}

func isSameVersion(a, b *tree.Node) bool {
	return a.Inode == b.Inode && a.Modified == b.Modified && a.Size == b.Size
}

// restoringStep says what the host is to have. That is nothing if the earlier content was not kept.
func (h heldChange) restoringStep() apply.Step {
	step := apply.Step{Path: h.Path}
	switch {
	case h.inert != nil:
		n := firstOf(h.Before, h.After)
		step.Node, step.Text = &tree.Node{Type: tree.File, Mode: n.Mode, UID: n.UID, GID: n.GID}, *h.inert
	case h.Before.Is(tree.File):
		if file, err := h.OpenBefore(); err == nil {
			file.Close()
			step.Node, step.Open = h.Before, h.OpenBefore
		}
	case h.Before.Is(tree.Link):
		step.Node = h.Before
	}
	return step
}

// write carries out steps, with the directories that they need, and without those in their way.
func (in *inspection) write(steps []apply.Step) error {
	all := map[string]apply.Step{}
	for _, step := range steps {
		if _, isNeeded := all[step.Path]; !isNeeded {
			all[step.Path] = step
		}
		if step.Node == nil {
			continue
		}
		in.After.At(step.Path).Walk(step.Path, func(path string, n *tree.Node) {
			if n.Type == tree.Directory && path != step.Path {
				all[path] = apply.Step{Path: path}
			}
		})
		for dir := range above(step.Path) {
			if onHost(dir).Is(tree.Directory) || !in.isInWritable(dir) {
				break
			}
			made := &tree.Node{Type: tree.Directory, Mode: 0o755, UID: step.Node.UID, GID: step.Node.GID}
			if was := in.Before.At(dir); was.Is(tree.Directory) {
				made.Mode = was.Mode
			}
			all[dir] = apply.Step{Path: dir, Node: made}
		}
	}
	job := &apply.Job{ID: jobID, Roots: in.with(checked)}
	for _, path := range slices.Sorted(maps.Keys(all)) {
		job.Steps = append(job.Steps, all[path])
	}
	return job.Run()
}

// removeNewDirs removes the empty directories above path that the run has made. Those in guards are the
// user's, even if they are newer than the scan.
func (in *inspection) removeNewDirs(path string, guards map[string]bool) {
	for dir := range above(path) {
		was, isKnown := in.Before.Find(dir)
		isNew := isKnown && !was.Is(tree.Directory) || !isKnown && in.classify(dir).kind > harmless
		if !isNew || guards[dir] || dir == in.rootOf(path) || !onHost(dir).Is(tree.Directory) {
			return
		}
		if atParent(dir, (*os.Root).Remove) != nil {
			return
		}
	}
}

func atParent(path string, act func(dir *os.Root, name string) error) error {
	dir, err := tree.OpenDir(paths.Parent(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return act(dir, filepath.Base(path))
}

// setAside renames a file that no change set can take, and puts back the earlier one.
func (in *inspection) setAside(h heldChange) {
	if !h.OnHost {
		return
	}
	var err error
	if h.After != nil {
		// With this ending, no tool takes the file for its own.
		aside := h.Path + ".cordon-" + strconv.FormatInt(time.Now().UnixNano(), 36) + ".held"
		err = atParent(h.Path, func(dir *os.Root, name string) error { return dir.Rename(name, filepath.Base(aside)) })
		if err == nil {
			in.holder.asides = append(in.holder.asides, aside)
			in.holder.notices = append(in.holder.notices, notice.SetAside(h.Path, aside))
		}
	}
	if err == nil {
		err = in.write([]apply.Step{h.restoringStep()})
	}
	if err != nil {
		in.holder.notices = append(in.holder.notices, notice.NotHeld(err))
	}
}
