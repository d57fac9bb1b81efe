package private

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
)

func pair(t *testing.T) (near, far *Conn) {
	t.Helper()
	near, socket, err := Pair()
	if err != nil {
		t.Fatal(err)
	}
	far = NewConn(socket)
	t.Cleanup(func() {
		near.Close()
		far.Close()
	})
	return near, far
}

func TestALargeMessageArrivesWithItsFiles(t *testing.T) {
	near, far := pair(t)
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	argument := rawtext.String(strings.Repeat("\xff%é", 1<<18))
	sent := make(chan error)
	go func() {
		err := near.Send(Message{Start: &Start{Args: []rawtext.String{argument}}, Files: []*os.File{writer}})
		sent <- errors.Join(err, writer.Close())
	}()
	m, err := far.Receive()
	if err := errors.Join(err, <-sent); err != nil || m.Start.Args[0] != argument || len(m.Files) != 1 {
		t.Fatalf("got %d files, %v", len(m.Files), err)
	}
	fmt.Fprint(m.Files[0], "through")
	m.CloseFiles()
	if got, err := io.ReadAll(reader); err != nil || string(got) != "through" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAFailureKeepsItsCause(t *testing.T) {
	near, far := pair(t)
	if err := near.Answer(fmt.Errorf("outer: %w", Because(CauseNotFound, errors.New("inner")))); err != nil {
		t.Fatal(err)
	}
	m, err := far.Receive()
	if err != nil || CauseOf(m.Failed) != CauseNotFound || m.Failed.Error() != "outer: inner" {
		t.Errorf("got %+v, %v", m.Failed, err)
	}
	near.Hangup()
	if _, err := far.Receive(); !errors.Is(err, io.EOF) {
		t.Errorf("a hang-up gives %v", err)
	}
}

func TestABadFrameIsRefused(t *testing.T) {
	for frame, want := range map[string]string{
		"\x00\x00\x00\x63\x00\x00\x00\x02{}": "protocol 99",
		"\x00\x00\x00\x04\x00\x00\x00\x02{}": "no known kind",
		"\x00\x00\x00\x04\xff\xff\xff\xff":   "over the limit",
	} {
		near, far := pair(t)
		if _, err := syscall.Write(near.Descriptor(), []byte(frame)); err != nil {
			t.Fatal(err)
		}
		if _, err := far.Receive(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
