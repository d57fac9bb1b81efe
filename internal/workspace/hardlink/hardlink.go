package hardlink

import (
	"context"

	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/report"
)

// Copying is worth a notice from either of these amounts.
const (
	noticeFiles = 1000
	noticeBytes = 10 << 20
)

// A File is one name of a regular file. Path is absolute, and holds no symbolic link.
type File struct {
	Path                 string
	Device, Inode, Links uint64
}

// Copied counts the files that were separated. Bytes leaves out those that share their blocks with the original.
type Copied struct{ Files, Bytes int64 }

// Notices tells of a sizeable amount, and is otherwise empty.
func (c Copied) Notices() []report.Notice {
	if c.Files < noticeFiles && c.Bytes < noticeBytes {
		return nil
	}
	return []report.Notice{notice.LinksSeparated(c.Files, c.Bytes)}
}

// Separate gives an inode of its own to each of files that also has a name which p cannot write, and to that
// file's other writable names. files need not hold all those names. It does nothing if no write under p reaches
// the host. After an error, no command may start.
func Separate(ctx context.Context, p *plan.Plan, files []File) (Copied, error) {
	area := newArea(p)
	files, err := stillLinked(area, files)
	if err != nil || len(files) == 0 {
		return Copied{}, err
	}
	m := loadMemo(p)
	copied, err := separate(ctx, area, m, files)
	if err == nil {
		m.save()
	}
	return copied, err
}

// stillLinked returns, as they are now, those of files that have several names and that a command could change.
func stillLinked(area *area, files []File) (linked []File, err error) {
	for _, f := range files {
		if f.Links < 2 || !area.contains(f.Path) {
			continue
		}
		info, err := lstat(f.Path)
		if err != nil && !isGone(err) {
			return nil, explain(f, err)
		}
		if info.links > 1 && info.isExposed() {
			linked = append(linked, info.file(f.Path))
		}
	}
	return linked, nil
}

// separate copies those of files that have a name outside area, and notes in m where the others have theirs.
func separate(ctx context.Context, area *area, m *memo, files []File) (Copied, error) {
	if len(files) == 0 {
		return Copied{}, nil
	}
	settled := settledBefore()
	inside, shared, err := classify(ctx, area, files, m.hints)
	if err != nil {
		return Copied{}, err
	}
	m.addHolders(inside, settled)
	return replaceAll(ctx, area, shared)
}
