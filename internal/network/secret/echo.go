package secret

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"time"
)

const (
	// A stream that pauses within the first shortStart secret bytes of a key goes on after patience. Those
	// bytes are likely the end of a message, for which the client waits. The rest of the key is still replaced.
	shortStart = 3
	patience   = 100 * time.Millisecond
	// searched is how much of a key is searched for, since package bytes is much slower with a long text.
	searched = 16
)

// A needle is a key to find in a stream.
type needle struct {
	value, standIn []byte
	// public counts the first bytes, which the stand-in has too.
	public int
}

type readResult struct {
	data []byte
	err  error
}

// An echoReader replaces keys in what it reads. It holds back only what may be the start of one.
type echoReader struct {
	from    io.Reader
	needles []needle
	// tail is the end of what was read, if a key may start there. Its first sent bytes have been passed on.
	tail []byte
	sent int
	// mayYield says that the tail is only a short start.
	mayYield bool
	// ready is what the next calls return, and err follows it.
	ready []byte
	err   error
	// pending yields the outcome of a read that is under way, or is nil.
	pending chan readResult
}

// HideInStream returns a reader that applies Hide, wherever the reads divide a key. The length stays the same.
func (set Set) HideInStream(from io.Reader) io.Reader {
	r := &echoReader{from: from}
	for _, s := range set {
		n := needle{value: []byte(s.value()), standIn: []byte(s.StandIn)}
		for n.public < len(n.value) && n.value[n.public] == n.standIn[n.public] {
			n.public++
		}
		r.needles = append(r.needles, n)
	}
	return r
}

func (r *echoReader) Read(p []byte) (int, error) {
	for len(r.ready) == 0 && r.err == nil && len(p) > 0 {
		if len(r.tail) > 0 {
			r.readAfterTail()
			continue
		}
		// Most reads need no copy.
		n, err := r.from.Read(p)
		if n = r.scan(p[:n], err); n > 0 {
			return n, r.err
		}
	}
	n := copy(p, r.ready)
	if r.ready = r.ready[n:]; len(r.ready) > 0 {
		return n, nil
	}
	return n, r.err
}

func (r *echoReader) readAfterTail() {
	if r.pending == nil {
		r.pending = make(chan readResult, 1)
		go func(outcome chan<- readResult) {
			data := make([]byte, 16<<10)
			n, err := r.from.Read(data)
			outcome <- readResult{data: data[:n], err: err}
		}(r.pending)
	}
	var yield <-chan time.Time
	if r.mayYield && r.sent < len(r.tail) {
		yield = time.After(patience)
	}
	select {
	case <-yield:
		r.ready = r.tail[r.sent:]
		r.sent = len(r.tail)
	case next := <-r.pending:
		r.pending = nil
		data, sent := slices.Concat(r.tail, next.data), r.sent
		end := r.scan(data, next.err)
		r.ready = data[sent:max(sent, end)]
		r.sent = max(sent-end, 0)
	}
}

// scan replaces the keys in data, sets the tail, and returns the length of what precedes that.
func (r *echoReader) scan(data []byte, err error) (end int) {
	for _, n := range r.needles {
		n.replaceIn(data)
	}
	r.err, r.sent, r.mayYield = err, 0, true
	held := 0
	for _, n := range r.needles {
		length := n.startAtEnd(data)
		held = max(held, length)
		if length > n.public+shortStart {
			r.mayYield = false
		}
	}
	if errors.Is(err, io.EOF) {
		held = 0
	}
	r.tail = bytes.Clone(data[len(data)-held:])
	return len(data) - held
}

func (n needle) replaceIn(data []byte) {
	start := n.value[:min(len(n.value), searched)]
	for at := bytes.Index(data, start); at >= 0; at = bytes.Index(data, start) {
		if bytes.HasPrefix(data[at:], n.value) {
			at += copy(data[at:], n.standIn) - 1
		}
		data = data[at+1:]
	}
}

// startAtEnd measures the longest start of the key that data ends in.
func (n needle) startAtEnd(data []byte) int {
	for length := min(len(n.value)-1, len(data)); length > 0; length-- {
		if end := data[len(data)-length:]; end[0] == n.value[0] && bytes.HasPrefix(n.value, end) {
			return length
		}
	}
	return 0
}
