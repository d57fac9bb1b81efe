package ui

import (
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/terminal"
)

// A Progress shows on a terminal how far a job has come, once that has taken a while.
type Progress struct {
	job string
	// Hidden, if set, is asked once there is something to show.
	Hidden func() bool

	mu sync.Mutex
	// next is when to show it again.
	next    time.Time
	isShown bool
}

// NewProgress returns the Progress of a job that starts now, and that may take patience unremarked.
func NewProgress(job string, patience time.Duration) *Progress {
	return &Progress{job: job, next: time.Now().Add(patience)}
}

// Show may be called from any goroutine. With a total of zero it clears the line.
func (p *Progress) Show(done, total int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch now := time.Now(); {
	case total == 0 && p.isShown:
		fmt.Fprint(os.Stderr, "\r\x1b[K")
		p.isShown = false
	case total > 0 && now.After(p.next):
		p.next = now.Add(100 * time.Millisecond)
		if p.isShown = terminal.Is(os.Stderr) && (p.Hidden == nil || !p.Hidden()); p.isShown {
			fmt.Fprintf(os.Stderr, "\rcordon: %s, %d%%", p.job, 100*done/total)
		}
	}
}
