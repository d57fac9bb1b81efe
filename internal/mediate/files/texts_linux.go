package files

import (
	"encoding/binary"
	"errors"
	"io"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/seccomp"
	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

// Without mounts, a command that is to read another text than a file's gets a descriptor of a file in memory.
// Programs such as cp check that this is the file which they looked at. So it has a number from a range for which
// fstat is trapped, and fstat describes the host's file.

// textPrefix starts the path of such a file, and the key of the host's path follows.
const textPrefix = "/memfd:cordon-"

// otherContent returns what the command is to read at p, if that is not the regular file's own content.
func (r *request) otherContent(p *place) (text string, isOther bool, err error) {
	if r.Layer != nil && r.Layer.Draft(p.path) != "" {
		text, err = r.readText(p)
		return text, true, err
	}
	if r.rules.plan.IsGitConfig(p.path) {
		text, isHosts, err := r.configToShow(p.path)
		return text, !isHosts, err
	}
	if rule := r.rules.plan.Rules.At(p.path); rule.HasText() && r.hides() {
		return rule.Text, true, nil
	}
	if excluded := r.Landlock.Excluded(p.path); len(excluded) > 0 {
		text, err = r.readText(p)
		return gitrepo.Excluding(text, excluded), true, err
	}
	return "", false, nil
}

func (r *request) answerWithText(p *place, text string, flags int) notify.Answer {
	name := textPrefix + state.Key(p.path)
	r.texts[name] = p.path
	file, err := fileOf(unix.MemfdCreate(strings.TrimPrefix(name, "/memfd:"), unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING))
	if err != nil {
		return notify.Result(err)
	}
	_, writeErr := file.WriteString(text)
	_, seekErr := file.Seek(0, io.SeekStart)
	_, sealErr := unix.FcntlInt(file.Fd(), unix.F_ADD_SEALS, unix.F_SEAL_WRITE|unix.F_SEAL_GROW|unix.F_SEAL_SHRINK)
	if err := errors.Join(writeErr, seekErr, sealErr); err != nil {
		file.Close()
		return notify.Result(err)
	}
	for number := seccomp.FirstTextFD; number < seccomp.FirstTextFD+seccomp.TextFDs; number++ {
		_, err := readLink(int(r.proc.Fd()), strconv.Itoa(r.call.PID)+"/fd/"+strconv.Itoa(number))
		isFree := errors.Is(err, unix.ENOENT)
		if isFree && r.call.ReplaceDescriptor(number, int(file.Fd()), flags&unix.O_CLOEXEC != 0) == nil {
			file.Close()
			return notify.Return(int64(number))
		}
	}
	return answerWithFile(file, nil, flags)
}

// textBehind returns the place of the caller's first argument, and the host's path that it stands for, or "".
func (r *request) textBehind() (_ *place, path string) {
	if fd := int(int32(r.arg(0))); fd < seccomp.FirstTextFD || fd >= seccomp.FirstTextFD+seccomp.TextFDs {
		return nil, ""
	}
	p, err := r.locateDescriptor(int32(r.arg(0)))
	if err != nil {
		return nil, ""
	}
	return p, r.texts[p.path]
}

// statText answers fstat and newfstatat. resultIndex is that of the argument which takes the result.
func (r *request) statText(resultIndex int) notify.Answer {
	var stat unix.Stat_t
	text, path := r.textBehind()
	if path == "" || unix.Lstat(path, &stat) != nil {
		return notify.Continue()
	}
	stat.Size, stat.Blocks = text.stat.Size, text.stat.Blocks
	return r.answerWithResult(resultIndex, stat)
}

func (r *request) statxText() notify.Answer {
	var stat unix.Statx_t
	text, path := r.textBehind()
	if path == "" || unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, int(int32(r.arg(3))), &stat) != nil {
		return notify.Continue()
	}
	stat.Size, stat.Blocks = uint64(text.stat.Size), uint64(text.stat.Blocks)
	return r.answerWithResult(4, stat)
}

func (r *request) answerWithResult(index int, result any) notify.Answer {
	data, err := binary.Append(nil, binary.NativeEndian, result)
	if err != nil {
		return notify.Result(err)
	}
	return notify.Result(r.call.Write(r.arg(index), data))
}
