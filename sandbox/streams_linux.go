package sandbox

import (
	"cmp"
	"errors"
	"io"
	"os"
	"reflect"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/ipc/wire"
	"github.com/cordon-sandbox/cordon/internal/remote"
)

// streams turns a Cmd's readers and writers into files, as os/exec does.
type streams struct {
	given [3]*os.File
	// own are those of given that were opened here.
	own   []*os.File
	pumps []*remote.Pump
	// input is copied to feed, and fed gets the outcome.
	input io.Reader
	feed  *os.File
	fed   chan error
}

func (c *Cmd) hasTerminal() bool {
	stdin, _ := c.Stdin.(*os.File)
	stdout, _ := c.Stdout.(*os.File)
	stderr, _ := c.Stderr.(*os.File)
	for _, file := range []*os.File{stdin, stdout, stderr} {
		if file == nil {
			continue
		}
		if _, err := unix.IoctlGetTermios(wire.Descriptor(file), unix.TCGETS); err == nil {
			return true
		}
	}
	return false
}

func (s *streams) open(c *Cmd) (err error) {
	if s.given[0], err = s.openInput(c.Stdin); err == nil {
		s.given[1], err = s.openOutput(c.Stdout)
	}
	if s.given[2] = s.given[1]; err == nil && !sameWriter(c.Stdout, c.Stderr) {
		s.given[2], err = s.openOutput(c.Stderr)
	}
	if err != nil {
		s.handOver(false)
	}
	return err
}

func sameWriter(a, b io.Writer) bool {
	return (a == nil || reflect.ValueOf(a).Comparable()) && (b == nil || reflect.ValueOf(b).Comparable()) && a == b
}

func (s *streams) openInput(from io.Reader) (file *os.File, err error) {
	switch from := from.(type) {
	case *os.File:
		from.Fd() // as in os/exec, the command gets it blocking
		return from, nil
	case nil:
		return openNull(unix.O_RDONLY)
	default:
		if file, s.feed, err = os.Pipe(); err == nil {
			s.input = from
			file.Fd()
		}
	}
	s.own = append(s.own, file)
	return file, err
}

func (s *streams) openOutput(to io.Writer) (file *os.File, err error) {
	switch to := to.(type) {
	case *os.File:
		to.Fd()
		return to, nil
	case nil:
		return openNull(unix.O_WRONLY)
	default:
		var pump *remote.Pump
		if pump, file, err = remote.NewPump(to); err == nil {
			s.pumps = append(s.pumps, pump)
		}
	}
	s.own = append(s.own, file)
	return file, err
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

// handOver closes the command's ends, and feeds it if it has started.
func (s *streams) handOver(started bool) {
	if closeAll(s.own); s.feed == nil {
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
			err = nil // the command need not read it all
		}
		s.fed <- err
	}()
}

// settle ends the copying, once the command has ended. keep is lent each output
// that a background process still holds.
func (s *streams) settle(keep func(*os.File)) (failed error) {
	for _, pump := range s.pumps {
		rest, err := pump.Settle()
		if failed = cmp.Or(failed, err); rest != nil {
			keep(rest)
			rest.Close()
		}
	}
	if s.fed != nil {
		s.feed.Close()
		failed = cmp.Or(failed, <-s.fed)
	}
	return failed
}
