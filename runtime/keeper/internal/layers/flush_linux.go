package layers

import (
	"context"
	"os"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/workspace/apply"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// maxFlushed is how many files are flushed one by one. Past that, their file system is.
const maxFlushed = 200

// flush puts what the run wrote on disk. The overlay is volatile, so not even the run's own fsync has done that.
func (l *Lease) flush(upper string) error {
	top, err := tree.Scanner{MaxNodes: maxFlushed}.Scan(context.Background(), upper, nil)
	if err != nil || top == nil || top.Closed {
		return os.NewSyscallError("syncfs", unix.Syncfs(int(l.run.Fd())))
	}
	var written []string
	top.Walk(upper, func(path string, _ *tree.Node) { written = append(written, path) })
	return apply.Flush(written)
}
