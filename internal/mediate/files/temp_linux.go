package files

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/mediate/leftover"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

// Temp lets a sandbox without mounts have entries of its own in /tmp and its like, and reach nobody else's.
//
// Landlock's rights belong to inodes, and none can be added later. So a few spare files and directories get theirs at
// the start, and a new entry is one of those, renamed. Any further entry lies in the sandbox's private directory, and
// its name in the shared one is an alias: a link to it.
type Temp struct {
	// dir holds the spares, and what the aliases lead to. The command can write there, so it is used by its handle.
	dir *os.File
	// note passes on what is to be removed at the end.
	note   func(leftover.Update)
	spares spares
	// owned holds the sandbox's entries, by their paths.
	owned   map[string]ownEntry
	aliases int
}

type ownEntry struct {
	leftover.Item
	isAlias bool
}

// NewTemp makes dir, in the sandbox's private directory. Landlock must let the command write the Spares.
func NewTemp(dir string, note func(leftover.Update)) (t *Temp, err error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	t = &Temp{note: note, owned: map[string]ownEntry{}}
	if t.dir, err = os.OpenFile(dir, unix.O_PATH|unix.O_DIRECTORY, 0); err != nil {
		return nil, err
	}
	return t, t.spares.make(t.dir)
}

// Has reports whether path lies in an entry of the sandbox's, or names a socket that it is about to bind.
// Only the listener's goroutine may call it.
func (t *Temp) Has(p *plan.Plan, path string) bool {
	z, _ := t.zoneOf(p, path)
	return z == granted || z == shared && t.owned[path].Kind == leftover.Socket
}

// zoneOf reports whether path lies in a shared directory.
func (t *Temp) zoneOf(p *plan.Plan, path string) (_ zone, isShared bool) {
	rule := p.Rules.At(path)
	if t == nil || !rule.IsSharedTemp() || path == rule.Path {
		return readOnly, false
	}
	name, _, isDeeper := strings.Cut(path[len(rule.Path)+1:], "/")
	switch {
	case t.owns(rule.Path + "/" + name):
		return granted, true
	case isDeeper:
		return readOnly, true
	default:
		return shared, true
	}
}

func (t *Temp) owns(path string) bool {
	e, isListed := t.owned[path]
	return isListed && e.Exists()
}

func (t *Temp) hasAliases() bool { return t != nil && t.aliases > 0 }

func (l *Landlock) isOwnShared(p *place) bool {
	return l != nil && l.Temp != nil && (p.alias != "" || l.Temp.owns(p.path))
}

// add comes before the entry where it can, so that a kill leaves none behind.
func (t *Temp) add(e ownEntry) {
	t.drop(string(e.Path))
	t.owned[string(e.Path)] = e
	if e.isAlias {
		t.aliases++
	}
	t.note(leftover.Update{Item: e.Item})
}

func (t *Temp) drop(path string) {
	e, isListed := t.owned[path]
	if !isListed {
		return
	}
	delete(t.owned, path)
	if e.isAlias {
		t.aliases--
	}
	t.note(leftover.Update{Item: e.Item, IsGone: true})
}

func fileItem(path string, stat *unix.Stat_t) leftover.Item {
	return leftover.Item{Kind: leftover.File, Path: rawtext.String(path), ID: stat.Ino}
}

// adopt takes the entry that has just been made at p for the sandbox's.
func (t *Temp) adopt(p *place, isAlias bool) error {
	var stat unix.Stat_t
	if err := unix.Fstatat(p.dir, p.name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	t.add(ownEntry{Item: fileItem(p.path, &stat), isAlias: isAlias})
	return nil
}

// behind returns the place that an alias at path leads to.
func (t *Temp) behind(path string) *place {
	name := state.Key(path)
	return &place{dir: int(t.dir.Fd()), name: name, file: -1, path: filepath.Join(t.dir.Name(), name), alias: path}
}

func (t *Temp) isBehindAlias(path string) bool {
	return t.hasAliases() && filepath.Dir(path) == t.dir.Name()
}

// behindAlias returns p, unless that is an alias. So a call that follows no link still meets the file.
func (l *Landlock) behindAlias(r *request, p *place) (*place, error) {
	if l == nil || !l.Temp.hasAliases() || !l.Temp.owned[p.path].isAlias || !l.Temp.owns(p.path) {
		return p, nil
	}
	named := l.Temp.behind(p.path)
	found, err := r.step(named.dir, named.name, false)
	if err != nil {
		return nil, err
	}
	found.path, found.alias, found.wantsDir = named.path, named.alias, p.wantsDir
	return found, nil
}

// addAlias makes an alias at p, which must be free, and has fill put a file behind it.
func (t *Temp) addAlias(p *place, fill func(behind *place) error) error {
	behind := t.behind(p.path)
	if err := unix.Symlinkat(behind.path, p.dir, p.name); err != nil {
		return err
	}
	err := t.adopt(p, true)
	if err == nil {
		err = fill(behind)
	}
	if err != nil {
		return errors.Join(err, t.removeAlias(p.path))
	}
	return nil
}

func (t *Temp) removeAlias(path string) error {
	defer t.drop(path)
	return unix.Unlink(path)
}

// create makes an entry at p, which is free.
func (t *Temp) create(p *place, m maker) error {
	if m.isLink {
		if err := m.make(p.dir, p.name); err != nil {
			return err
		}
		return t.adopt(p, false)
	}
	if m.isDir {
		if spare, err := t.takeSpare(p, unix.S_IFDIR, unix.O_RDONLY, m.mode()); err == nil {
			return unix.Close(spare)
		}
	}
	return t.addAlias(p, func(behind *place) error { return m.make(behind.dir, behind.name) })
}

func (r *request) openShared(p *place, flags int, mode uint32) notify.Answer {
	if p.exists || flags&unix.O_CREAT == 0 {
		return r.refuseOpen(p, flags)
	}
	mode = r.newMode(mode)
	if !r.call.Live() {
		return notify.Result(unix.ESRCH)
	}
	fd, err := r.Landlock.Temp.takeSpare(p, unix.S_IFREG, flags&^(unix.O_CREAT|unix.O_EXCL), mode)
	if err != nil {
		err = r.Landlock.Temp.addAlias(p, func(behind *place) (err error) {
			if fd, err = openPlace(behind, flags, mode); err == nil {
				_ = unix.Fchmod(fd, mode) // Some file systems have no modes.
			}
			return err
		})
	}
	return answerWith(fd, err, flags)
}

// remove takes an entry of the sandbox's.
func (t *Temp) remove(p *place, flags int) error {
	if p.alias == "" && t.returnSpare(p, flags) {
		t.drop(p.path)
		return nil
	}
	var err error
	if p.alias != "" && p.is(unix.S_IFDIR) && flags == 0 {
		// The caller has taken the alias for the link that it is. The directory goes when the sandbox ends.
		err = unix.Renameat(p.dir, p.name, p.dir, "removed-"+strconv.FormatUint(p.stat.Ino, 10))
	} else {
		err = unix.Unlinkat(p.dir, p.name, flags)
	}
	if err != nil {
		return err
	}
	return t.vacate(p)
}

// vacate follows the removal or the renaming of what was at p.
func (t *Temp) vacate(p *place) error {
	if p.alias != "" {
		return t.removeAlias(p.alias)
	}
	t.drop(p.path)
	return nil
}

// rename takes a file that is, or is to become, an entry of the sandbox's.
func (t *Temp) rename(from, to *place, isToShared bool, flags uint) (err error) {
	move := func(to *place) error { return unix.Renameat2(from.dir, from.name, to.dir, to.name, flags) }
	switch {
	case flags&^unix.RENAME_NOREPLACE != 0:
		return unix.EINVAL
	case to.exists && flags != 0:
		return unix.EEXIST
	case to.exists && inodeOf(&from.stat) == inodeOf(&to.stat):
		return nil
	case !isToShared, to.alias != "":
		err = move(to)
	case t.isSpare(&from.stat) || from.is(unix.S_IFLNK):
		if !to.exists {
			flags = unix.RENAME_NOREPLACE // Someone else may take the name meanwhile.
		}
		t.note(leftover.Update{Item: fileItem(to.path, &from.stat)})
		if err = move(to); err == nil {
			err = t.adopt(to, false)
		}
	default:
		err = t.replaceWithAlias(from, to, move)
	}
	if err != nil {
		return err
	}
	return t.vacate(from)
}

func (t *Temp) replaceWithAlias(from, to *place, move func(*place) error) error {
	if inodeOf(&from.stat).device != t.spares.device {
		return unix.EXDEV // This is found out before anything is removed.
	}
	if to.exists {
		flags := 0
		if from.is(unix.S_IFDIR) {
			flags = unix.AT_REMOVEDIR
		}
		if err := t.remove(to, flags); err != nil {
			return err
		}
	}
	return t.addAlias(to, move)
}

// bind notes a Unix socket that is about to be made in a shared directory. Landlock allows that by itself.
func (r *request) bind() notify.Answer {
	const pathOffset = 2
	if r.Landlock == nil || r.arg(2) <= pathOffset || r.arg(2) > unix.SizeofSockaddrUnix {
		return notify.Continue()
	}
	address, err := r.call.ReadFull(r.arg(1), int(r.arg(2)))
	if err != nil || address[0] != unix.AF_UNIX {
		return notify.Continue()
	}
	p, err := r.locatePath(unix.AT_FDCWD, unix.ByteSliceToString(address[pathOffset:]), entry)
	if err != nil || p.exists {
		return notify.Continue()
	}
	switch z := r.entryZone(p.path); {
	case z == shared:
		socket := leftover.Item{Kind: leftover.Socket, Path: rawtext.String(p.path), ID: uint64(time.Now().Unix())}
		r.Landlock.Temp.add(ownEntry{Item: socket})
	case !z.isWritable():
		return r.refuse()
	}
	return notify.Continue()
}
