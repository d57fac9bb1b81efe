package approval

import (
	"io"
	"os"
)

// maxReplayed bounds the input that is kept for a retry.
const maxReplayed = 16 << 20

// An input gives each try at a command its standard input from the start. Else a
// retry of `tee file` would empty the file.
type input struct {
	source io.Reader
	// seeker is source, if that can go back to start.
	seeker io.Seeker
	start  int64

	// pieces is nil unless source is being recorded. lost says that it was too long.
	pieces chan []byte
	kept   []byte
	lost   bool
	closed chan struct{}
}

func newInput(source io.Reader, retries bool) *input {
	in := &input{source: source, closed: make(chan struct{})}
	if source == nil || !retries || isDevice(source) {
		return in
	}
	if seeker, seeks := source.(io.Seeker); seeks {
		var err error
		if in.start, err = seeker.Seek(0, io.SeekCurrent); err == nil {
			in.seeker = seeker
			return in
		}
	}
	in.pieces = make(chan []byte)
	return in
}

func isDevice[Stream any](stream Stream) bool {
	file, isFile := any(stream).(*os.File)
	if !isFile {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

// open returns the reader for one try. done must follow its end.
func (in *input) open() (reader io.Reader, done func(), err error) {
	if in.seeker != nil {
		_, err = in.seeker.Seek(in.start, io.SeekStart)
	}
	if in.pieces == nil {
		return in.source, func() {}, err
	}
	if in.source != nil {
		go in.record(in.source)
		in.source = nil
	}
	near, far, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	over, fed := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(fed)
		defer far.Close()
		in.feed(far, over)
	}()
	return near, func() {
		close(over)
		near.Close()
		far.Close()
		<-fed
	}, nil
}

func (in *input) record(source io.Reader) {
	defer close(in.pieces)
	for err := error(nil); err == nil; {
		piece, n := make([]byte, 32<<10), 0
		n, err = source.Read(piece)
		select {
		case in.pieces <- piece[:n]:
		case <-in.closed:
			return
		}
	}
}

func (in *input) feed(to io.Writer, over <-chan struct{}) {
	for _, err := to.Write(in.kept); err == nil; {
		select {
		case piece, open := <-in.pieces:
			if !open {
				return
			}
			if in.lost = in.lost || len(in.kept)+len(piece) > maxReplayed; !in.lost {
				in.kept = append(in.kept, piece...)
			}
			_, err = to.Write(piece)
		case <-over:
			return
		}
	}
}

func (in *input) close() { close(in.closed) }
