//go:build cgo

package keeper

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitedit"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/runtime/keeper/internal/view"
	"github.com/cordon-sandbox/cordon/specs"
)

// checkouts makes git in the sandbox take the denied paths for unchanged. The masks hide those
// paths either way, so a failure here is only told to the user.
type checkouts struct {
	view  *view.View
	edits gitedit.Edits
	list  []specs.Checkout
	// stamps holds, by the path of an index, its stamp when it was last dealt with.
	stamps map[string]string
	// failed holds the failures that have been told.
	failed map[string]bool
	// news waits for the next answer to the supervisor.
	news private.GitNews
}

func newCheckouts(v *view.View, where *specs.State) *checkouts {
	c := &checkouts{view: v, stamps: map[string]string{}, failed: map[string]bool{}}
	// Without a state directory, only this keeper knows what to take back.
	c.edits.Registry = stageDir + "/git"
	if where != nil {
		c.edits.Registry = state.Dir(where.Dir).GitEdits()
	}
	return c
}

// update takes a new list, and returns what the user has not been told yet.
func (c *checkouts) update(list []specs.Checkout) private.GitNews {
	c.list = list
	for _, checkout := range list {
		c.note(checkout, c.exclude(checkout))
		c.note(checkout, c.skip(checkout))
	}
	news := c.news
	c.news = private.GitNews{}
	return news
}

// copies lists the indexes that are shown as a copy. The kernel removes that mount when the host replaces one.
func (c *checkouts) copies() (paths []string) {
	for _, checkout := range c.list {
		if isCopied(checkout.Index) {
			paths = append(paths, checkout.Index.Path)
		}
	}
	return paths
}

func isCopied(index specs.GitFile) bool { return index.Path != "" && !index.Writable }

// renewCopies shows a new copy of each index that the host has replaced.
func (c *checkouts) renewCopies() {
	for _, checkout := range c.list {
		if isCopied(checkout.Index) {
			c.note(checkout, c.skip(checkout))
		}
	}
}

func (c *checkouts) note(checkout specs.Checkout, err error) {
	if err == nil || c.failed[err.Error()] {
		return
	}
	c.failed[err.Error()] = true
	failure := private.GitFailure{Top: rawtext.String(checkout.Top), Why: rawtext.String(err.Error())}
	c.news.Failures = append(c.news.Failures, failure)
}

// exclude has git ignore the denied paths that it does not track.
func (c *checkouts) exclude(checkout specs.Checkout) error {
	if checkout.Exclude.Path == "" {
		return nil
	}
	gitDir, err := c.view.Open(filepath.Dir(filepath.Dir(checkout.Exclude.Path)))
	if err != nil {
		return err
	}
	defer gitDir.Close()
	if checkout.Exclude.Writable {
		if err := c.edits.MakeExclude(gitDir, checkout.Exclude); err != nil {
			return err
		}
	}
	shown, err := gitedit.ExcludeCopy(gitDir, checkout)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // The repository is read-only, so git can add nothing.
	}
	if err != nil || shown.Data == nil {
		return err
	}
	return c.view.Show(checkout.Exclude.Path, shown.Data, shown.ModTime)
}

// skip has git leave alone the denied files that it tracks.
func (c *checkouts) skip(checkout specs.Checkout) error {
	path := checkout.Index.Path
	if path == "" {
		return nil
	}
	gitDir, err := c.view.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer gitDir.Close()
	stamp := indexStamp(gitDir, checkout)
	if c.stamps[path] == stamp {
		return nil
	}
	c.stamps[path] = stamp
	var tracked []string
	var shown gitedit.Copy
	if checkout.Index.Writable {
		tracked, err = c.edits.Skip(gitDir, checkout)
	} else {
		shown, tracked, err = gitedit.SkippedCopy(gitDir, checkout)
	}
	for _, name := range tracked {
		denied := filepath.Join(checkout.Top, name)
		if c.view.Store != nil && c.view.Store.MarkInHistory(denied) {
			c.news.InHistory = append(c.news.InHistory, rawtext.String(denied))
		}
	}
	if shown.Data == nil {
		return err
	}
	return c.view.Show(path, shown.Data, shown.ModTime)
}

// indexStamp changes with the index, its lock and the denials.
func indexStamp(gitDir *os.File, checkout specs.Checkout) string {
	stamp := fmt.Appendf(nil, "%q %q", checkout.Denied, checkout.Granted)
	for _, name := range []string{"index", "index.lock"} {
		var stat unix.Stat_t
		_ = unix.Fstatat(int(gitDir.Fd()), name, &stat, unix.AT_SYMLINK_NOFOLLOW) // A missing file has zeros.
		stamp = fmt.Appendln(stamp, stat.Dev, stat.Ino, stat.Size, stat.Ctim)
	}
	return string(stamp)
}
