package terminal

import (
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// plainText ends any escape sequence that the command has left open, and takes back its colours.
const plainText = "\x18\x1b[0m"

// CanPrompt reports whether the user's terminal is this process's to ask on. It is not while a
// full-screen program reads single keys from it, inside the pseudo-terminal or beside it.
func (r *Relay) CanPrompt() bool {
	modes, err := unix.IoctlGetTermios(r.masterFD, unix.TCGETS)
	if err == nil && !r.Attached() {
		modes, err = getModes(r.Host)
	}
	return err == nil && modes.Lflag&unix.ICANON != 0 && InForeground(r.Host)
}

// Tell rings the bell, and writes a line amid the command's output.
func (r *Relay) Tell(line string) { r.Interject("\a" + line) }

// Interject is Tell without the bell.
func (r *Relay) Interject(line string) {
	_, _ = io.WriteString(r.Out, "\r\n"+line+"\r\n") // The user may be gone.
}

// Prompt asks the user for a line, which the command neither sees nor can write over. Keys that were typed
// before do not count. The caller must call end before it uses the Relay again.
func (r *Relay) Prompt(text string) (line <-chan string, end func(), err error) {
	stop, stopReading, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	wasAttached := r.Attached()
	r.stopShowing()
	r.Detach()
	discardKeys := func() {
		debugFailure("discarding keys", unix.IoctlSetInt(int(r.In.Fd()), unix.TCFLSH, unix.TCIFLUSH))
	}
	discardKeys()
	_, _ = io.WriteString(r.Out, plainText+"\n"+text) // Without a terminal, the read fails too.
	lines, answered := make(chan string, 1), make(chan bool)
	go func() {
		defer stop.Close()
		typed, ok := r.readLine(stop)
		lines <- typed
		answered <- ok
	}()
	return lines, func() {
		stopReading.Close()
		if !<-answered {
			discardKeys() // Half an answer must not reach the command.
			_, _ = io.WriteString(r.Out, "\n")
		}
		if wasAttached {
			debugFailure("taking the keyboard", r.Attach())
		}
		if r.master.SetReadDeadline(time.Time{}) == nil {
			r.Show()
		}
	}, nil
}

// readLine gives up once stop can be read.
func (r *Relay) readLine(stop *os.File) (line string, ok bool) {
	waiting := []unix.PollFd{{Fd: int32(stop.Fd()), Events: unix.POLLIN}, {Fd: int32(r.In.Fd()), Events: unix.POLLIN}}
	_, err := unix.Poll(waiting, -1)
	for errors.Is(err, unix.EINTR) {
		_, err = unix.Poll(waiting, -1)
	}
	if err != nil || waiting[0].Revents != 0 {
		return "", false
	}
	typed := make([]byte, 4096)
	n, _ := r.In.Read(typed)
	if n == 0 || typed[n-1] != '\n' {
		return "", false
	}
	return string(typed[:n]), true
}
