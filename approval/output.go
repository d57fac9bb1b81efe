package approval

import (
	"fmt"
	"io"
	"unicode/utf8"
)

// An output keeps the head and the tail of a stream.
type output struct {
	// live gets the head as it comes, and the rest at the end. It may be nil.
	live       io.Writer
	half       int
	head, tail []byte
	dropped    int64
}

// writer returns what the command is to write to.
func (o *output) writer() io.Writer {
	if isDevice(o.live) {
		return o.live
	}
	return o
}

func (o *output) Write(data []byte) (int, error) {
	room := min(o.half-len(o.head), len(data))
	o.head = append(o.head, data[:room]...)
	o.tail = append(o.tail, data[room:]...)
	// Trimming is rare, so that each byte is moved about once.
	if len(o.tail) > 4*o.half+64<<10 {
		o.trim()
	}
	if o.live != nil && room > 0 {
		if _, err := o.live.Write(data[:room]); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

func (o *output) trim() {
	if extra := len(o.tail) - o.half; extra > 0 {
		o.dropped += int64(extra)
		o.tail = o.tail[:copy(o.tail, o.tail[extra:])]
	}
}

// finish returns all that is kept.
func (o *output) finish() string {
	o.trim()
	head := o.head
	var rest string
	if o.dropped > 0 {
		// No character is cut in two.
		for i := 1; i < utf8.UTFMax && len(o.tail) > 0 && !utf8.RuneStart(o.tail[0]); i++ {
			o.dropped++
			o.tail = o.tail[1:]
		}
		for i := 1; i < utf8.UTFMax && i <= len(o.head); i++ {
			if end := o.head[len(o.head)-i:]; utf8.RuneStart(end[0]) && !utf8.FullRune(end) {
				head = o.head[:len(o.head)-i]
			}
		}
		rest = fmt.Sprintf("\n[output truncated: %d bytes left out]\n", o.dropped+int64(len(o.head)-len(head)))
	}
	rest += string(o.tail)
	if o.live != nil && rest != "" {
		_, _ = io.WriteString(o.live, rest) // The Result has it too.
	}
	return string(head) + rest
}
