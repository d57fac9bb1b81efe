package approval

import (
	"io"
	"os"
)

// maxReplayed bounds the input that is kept for a retry.
const maxReplayed = 16 << 20

// An input gives each attempt at a command its standard input from the start.
// Otherwise a retry of `tee file` would empty the file.
type input struct {
	source io.Reader
	// seeker is source, if that can go back to start.
	seeker io.Seeker
	start  int64

	// pieces carries what is read from a source that cannot seek. It is nil for any other.
	pieces chan []byte
	// kept holds the pieces so far, unless lost says that they passed maxReplayed.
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

func isDevice(stream any) bool {
	file, isFile := stream.(*os.File)
	if !isFile {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

// open returns the reader for one attempt. The caller must call done after it.
func (in *input) open() (reader io.Reader, done func(), err error) {
	if in.seeker != nil {
		_, err = in.seeker.Seek(in.start, io.SeekStart)
	}
	if in.pieces == nil {
		return in.source, func() {}, err
	}
	if in.source != nil {
		go in.readPieces(in.source)
		in.source = nil
	}
	readEnd, writeEnd, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	stop, fed := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(fed)
		defer writeEnd.Close()
		in.feed(writeEnd, stop)
	}()
	return readEnd, func() {
		close(stop)
		readEnd.Close()
		writeEnd.Close()
		<-fed
	}, nil
}

func (in *input) readPieces(source io.Reader) {
	defer close(in.pieces)
	for {
		piece := make([]byte, 32<<10)
		n, err := source.Read(piece)
		select {
		case in.pieces <- piece[:n]:
		case <-in.closed:
			return
		}
		if err != nil {
			return
		}
	}
}

// feed writes what earlier attempts have read, and then the rest of the source.
func (in *input) feed(to io.Writer, stop <-chan struct{}) {
	if _, err := to.Write(in.kept); err != nil {
		return
	}
	for {
		select {
		case piece, open := <-in.pieces:
			if !open {
				return
			}
			in.lost = in.lost || len(in.kept)+len(piece) > maxReplayed
			if !in.lost {
				in.kept = append(in.kept, piece...)
			}
			if _, err := to.Write(piece); err != nil {
				return
			}
		case <-stop:
			return
		}
	}
}

func (in *input) close() { close(in.closed) }
