package layer

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// Git's index records the size and the times of each file, so what git writes or adds must be the host's file.

// indexLock returns the file that git holds while it changes the checkout around path, or "".
func indexLock(path string) string {
	for dir := paths.Parent(path); !paths.IsRoot(dir); dir = paths.Parent(dir) {
		if checkout := gitrepo.Open(dir); checkout.CommonDir != "" {
			return filepath.Join(checkout.GitDir, "index.lock")
		}
	}
	return ""
}

// isRemade reports whether another program than git is making a file of the host's again, which it has removed.
func (l *Layer) isRemade(path string) bool {
	if e := l.entries[path]; !e.ownsHostFile(nil) || !e.Before.Is(tree.File) {
		return false
	}
	_, err := os.Lstat(indexLock(path))
	return err != nil
}

// remake gives the host its file back, and the command an empty draft.
func (l *Layer) remake(path string, flags int, created Creation) (*os.File, error) {
	if err := copyToHost(l.file(path, beforeSuffix), path, l.entries[path].Before); err != nil {
		return nil, err
	}
	l.forget(path)
	host, err := describe(path)
	if err != nil || !host.Is(tree.File) {
		return nil, errors.Join(unix.EBUSY, err)
	}
	draft, err := l.forWriting(path, host)
	if err != nil {
		return nil, err
	}
	if err := os.Remove(draft); err != nil {
		return nil, err
	}
	return createOnHost(draft, flags, Creation{Mode: created.Mode | 0o400, UID: -1, GID: -1})
}

// ShowToGit is for a sandbox in which only an open leads to a draft, and comes before git takes the lock of an index.
// Git would else add a draft cut to the size of the host's file. So the checkout's drafts take the place of the host's
// files, and are held from there. Where the user has saved meanwhile, git sees the user's file.
func (l *Layer) ShowToGit(lock string) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for path, e := range l.entries {
		if e.Place != inDraft || indexLock(path) != lock {
			continue
		}
		host, hostErr := describe(path)
		draft, draftErr := describe(l.file(path, draftSuffix))
		e.isShelved = !tree.Same(host, e.Before) || !draft.Is(tree.File) || draft.Hash.IsZero() ||
			hasWriter(l.file(path, draftSuffix))
		if err = errors.Join(err, hostErr, draftErr); !e.isShelved {
			err = errors.Join(err, l.moveToHost(e, draft))
		}
	}
	return err
}

func (l *Layer) moveToHost(e *entry, draft *tree.Node) error {
	path := string(e.Path)
	e.Place, l.written[path] = onHost, true
	if err := l.save(e); err != nil {
		return err
	}
	if err := inParent(path, (*os.Root).Remove); err != nil {
		e.Place = inDraft
		return errors.Join(err, l.save(e))
	}
	draft.UID, draft.GID = e.Before.UID, e.Before.GID
	if err := copyToHost(l.file(path, draftSuffix), path, draft); err != nil {
		return err
	}
	e.Left = draft.Hash
	return l.save(e)
}
