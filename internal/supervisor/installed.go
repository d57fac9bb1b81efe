package supervisor

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan"
)

// clockTick bounds how far a file's time lags behind the clock.
const clockTick = 10 * time.Millisecond

// reportInstalled names the programs that a command has put, since a moment, in a bin directory which only
// sandboxes have. The installer saw no failure, and the user would look for them in vain.
func (in *Instance) reportInstalled(p *plan.Plan, since time.Time, rec *Recorder) {
	if p == nil || p.State == "" || in.backend == plan.Unconfined {
		return
	}
	tell := func(root, dir string, flags ...string) {
		if names := changedIn(root, dir+"/bin", since); len(names) > 0 {
			rec.Notice(notice.InstalledInside(filepath.Join(root, dir, "bin"), names, flags))
		}
	}
	asDir := func(path ...string) string { return filepath.Join(path...) + string(filepath.Separator) }
	tell(p.Redirected, "gopath", "--write", asDir(p.GoBin))
	tell(p.Redirected, "cargo_home")
	for _, h := range in.sandbox.Info().Homes {
		entries, _ := os.ReadDir(h.Files()) // A command may have closed it.
		for _, entry := range entries {
			name := entry.Name()
			if !entry.IsDir() || !strings.HasPrefix(name, ".") ||
				p.Rules.At(filepath.Join(h.Original, name, "bin")).Access != plan.OwnHome {
				continue
			}
			flags := []string{"--write", asDir(h.Original, name, "bin")}
			// The programs of npm and pip are no use without their packages.
			if info, err := os.Lstat(filepath.Join(h.Files(), name, "lib")); err == nil && info.IsDir() {
				flags = append(flags, "--write", asDir(h.Original, name, "lib"))
			}
			tell(h.Files(), name, flags...)
		}
	}
}

// changedIn lists the files in dir, which starts at root, that were written since a moment. A command may
// have made links there, so it stays beneath root.
func changedIn(root, dir string, since time.Time) (names []string) {
	if info, err := os.Lstat(filepath.Join(root, dir)); err != nil || !info.IsDir() {
		return nil
	}
	top, err := os.OpenRoot(root)
	if err != nil {
		return nil
	}
	defer top.Close()
	entries, _ := fs.ReadDir(top.FS(), dir) // What cannot be listed is not named.
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && !info.IsDir() && info.ModTime().After(since.Add(-clockTick)) {
			names = append(names, entry.Name())
		}
	}
	return names
}
