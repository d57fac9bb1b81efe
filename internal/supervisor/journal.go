package supervisor

import (
	"fmt"
	"slices"
	"sync"

	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/report"
)

// maxRecorded bounds the denials of one command, and maxShown those among its notices.
const maxRecorded, maxShown = 1000, 20

type key struct {
	op     report.Op
	target string
}

// A Journal writes each denial on the open Pages. The zero value is ready.
type Journal struct {
	mu    sync.Mutex
	pages []*Page
	// blind says why nothing can be seen.
	blind error
}

// A Page holds the denials while one command runs, by the marks of who met them.
type Page struct {
	journal *Journal
	byMark  map[uint64]*list
	mark    uint64
	claimed bool
}

type list struct {
	denials    []report.Denial
	index      map[key]int
	overflowed bool
}

// Open starts a Page.
func (j *Journal) Open() *Page {
	j.mu.Lock()
	defer j.mu.Unlock()
	p := &Page{journal: j, byMark: map[uint64]*list{}}
	j.pages = append(j.pages, p)
	return p
}

// Claim says whose Page it is. Until then, it keeps everyone's denials.
func (p *Page) Claim(mark uint64) {
	p.journal.mu.Lock()
	defer p.journal.mu.Unlock()
	p.mark, p.claimed = mark, true
}

// Blind records that nothing can be seen, or with nil that it can again.
func (j *Journal) SetUnavailable(why error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.blind = why
}

func (j *Journal) Denied(mark uint64, d report.Denial) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, p := range j.pages {
		if p.claimed && p.mark != mark {
			continue
		}
		if p.byMark[mark] == nil {
			p.byMark[mark] = &list{index: map[key]int{}}
		}
		p.byMark[mark].add(d)
	}
}

func (l *list) add(d report.Denial) {
	switch i, known := l.index[key{d.Op, d.Target}]; {
	case known:
		l.denials[i].Count++
	case len(l.denials) == maxRecorded:
		l.overflowed = true
	default:
		d.Count, d.Allow = 1, append([]string{}, d.Allow...)
		l.index[key{d.Op, d.Target}], l.denials = len(l.denials), append(l.denials, d)
	}
}

// Close returns the Page's denials and a few lines about them, or why none could be seen.
func (p *Page) Close() (denials []report.Denial, notices []string, blind error) {
	j := p.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	j.pages = slices.DeleteFunc(j.pages, func(other *Page) bool { return other == p })
	own := p.byMark[p.mark]
	if own == nil {
		return nil, nil, j.blind
	}
	for _, d := range own.denials[:min(len(own.denials), maxShown)] {
		notices = append(notices, notice.Denied(d).Text)
	}
	if extra := len(own.denials) - maxShown; own.overflowed {
		notices = append(notices, fmt.Sprintf("more was denied; the report lists the first %d", maxRecorded))
	} else if extra > 0 {
		notices = append(notices, fmt.Sprintf("and %d more denials, which the report lists", extra))
	}
	return own.denials, notices, j.blind
}
