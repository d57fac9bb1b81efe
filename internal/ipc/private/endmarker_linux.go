package private

import (
	"os"
	"sync/atomic"
)

// An EndMarker keeps the file of a MarkEnd message. The zero value has none, and any goroutine may use it.
type EndMarker struct{ file atomic.Pointer[os.File] }

// Take keeps a message's file.
func (e *EndMarker) Take(m Message) {
	if len(m.Files) != 1 || !e.file.CompareAndSwap(nil, m.Files[0]) {
		m.CloseFiles()
	}
}

// Mark is called once the sandbox's last process is gone. The file's time then says when that was.
func (e *EndMarker) Mark() {
	if file := e.file.Swap(nil); file != nil {
		_, _ = file.WriteString("\n") // Without the mark, later changes count as the run's.
		file.Close()
	}
}
