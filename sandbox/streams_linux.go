package sandbox

import (
	"cmp"
	"errors"
	"io"
	"os"
	"reflect"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/ipc/pump"
	"github.com/cordon-sandbox/cordon/internal/ipc/wire"
)

// streams turns a Cmd's readers and writers into files, as os/exec does.
type streams struct {
	standard [3]*os.File
	// ends are those of standard that were opened here.
	ends  []*os.File
	pumps []*pump.Pump
	// input is copied to feed, and fed gets the outcome of that.
	input io.Reader
	feed  *os.File
	fed   chan error
}

func (c *Cmd) hasTerminal() bool {
	return slices.ContainsFunc([]any{c.Stdin, c.Stdout, c.Stderr}, func(stream any) bool {
		file, ok := stream.(*os.File)
		if !ok {
			return false
		}
		_, err := unix.IoctlGetTermios(wire.Descriptor(file), unix.TCGETS)
		return err == nil
	})
}

func (s *streams) open(c *Cmd) (err error) {
	defer func() {
		if err != nil {
			s.handOver(false)
		}
	}()
	if s.standard[0], err = s.openInput(c.Stdin); err != nil {
		return err
	}
	if s.standard[1], err = s.openOutput(c.Stdout); err != nil {
		return err
	}
	if sameWriter(c.Stdout, c.Stderr) {
		s.standard[2] = s.standard[1]
		return nil
	}
	s.standard[2], err = s.openOutput(c.Stderr)
	return err
}

// sameWriter is a == b, which would panic for a type that cannot be compared.
func sameWriter(a, b io.Writer) bool {
	return (a == nil || reflect.ValueOf(a).Comparable()) && a == b
}

func (s *streams) openInput(from io.Reader) (*os.File, error) {
	switch from := from.(type) {
	case nil:
		return openNull(unix.O_RDONLY)
	case *os.File:
		return blocking(from), nil
	default:
		end, feed, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		s.input = from
		s.feed = feed
		s.ends = append(s.ends, end)
		return blocking(end), nil
	}
}

func (s *streams) openOutput(to io.Writer) (*os.File, error) {
	switch to := to.(type) {
	case nil:
		return openNull(unix.O_WRONLY)
	case *os.File:
		return blocking(to), nil
	default:
		p, end, err := pump.Start(to)
		if err != nil {
			return nil, err
		}
		s.pumps = append(s.pumps, p)
		s.ends = append(s.ends, end)
		return end, nil
	}
}

// blocking puts a file in the mode that programs expect of their streams, as os/exec does.
func blocking(file *os.File) *os.File {
	file.Fd()
	return file
}

// nulls holds the null device by access mode, for all commands.
var nulls = struct {
	sync.Mutex
	files map[int]*os.File
}{files: map[int]*os.File{}}

func openNull(mode int) (_ *os.File, err error) {
	nulls.Lock()
	defer nulls.Unlock()
	if nulls.files[mode] == nil {
		nulls.files[mode], err = os.OpenFile(os.DevNull, mode, 0)
	}
	return nulls.files[mode], err
}

// handOver closes the command's ends, and feeds it its input if it has started.
func (s *streams) handOver(started bool) {
	wire.CloseAll(s.ends)
	if s.feed == nil {
		return
	}
	if !started {
		s.feed.Close()
		return
	}
	s.fed = make(chan error, 1)
	go func() {
		_, err := io.Copy(s.feed, s.input)
		s.feed.Close()
		if errors.Is(err, syscall.EPIPE) || errors.Is(err, os.ErrClosed) {
			err = nil // The command need not read it all.
		}
		s.fed <- err
	}()
}

// finish ends the copying once the command has ended, and returns its first error. keep is
// lent each output that a background process still holds.
func (s *streams) finish(keep func(*os.File)) error {
	var errs []error
	for _, p := range s.pumps {
		rest, err := p.Finish()
		errs = append(errs, err)
		if rest != nil {
			keep(rest)
			rest.Close()
		}
	}
	if s.fed != nil {
		s.feed.Close()
		errs = append(errs, <-s.fed)
	}
	return cmp.Or(errs...)
}
