package terminal

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
)

// openCooked returns a pseudo-terminal that edits lines and formats output, without echo.
func openCooked(t *testing.T, rows, columns uint16) (master, slave *os.File) {
	t.Helper()
	settings := unix.Termios{Oflag: unix.OPOST | unix.ONLCR, Cflag: unix.CS8 | unix.CREAD, Lflag: unix.ICANON}
	modes, err := binary.Append(nil, binary.NativeEndian, settings)
	testhost.Must(t, err)
	master, slave, err = Open(modes, rows, columns)
	testhost.Must(t, err)
	t.Cleanup(func() {
		master.Close()
		slave.Close()
	})
	return master, slave
}

func modesOf(t *testing.T, file *os.File) []byte {
	t.Helper()
	modes, err := Modes(file)
	testhost.Must(t, err)
	return modes
}

func expectRead(t *testing.T, from *os.File, want string) {
	t.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(from, got); err != nil || string(got) != want {
		t.Fatalf("read %q, %v; want %q", got, err, want)
	}
}

func TestARelayCopiesBothWaysAndRestoresTheTerminal(t *testing.T) {
	user, host := openCooked(t, 24, 80)
	master, command := openCooked(t, 0, 0)
	before := modesOf(t, host)
	relay, err := NewRelay(master, Ends{Host: host, In: host, Out: host})
	testhost.Must(t, err)
	testhost.Must(t, relay.Attach())
	relay.Show()

	relay.Resize()
	if rows, columns := Size(command); rows != 24 || columns != 80 {
		t.Errorf("the size is %d by %d", rows, columns)
	}
	_, err = user.WriteString("in\n")
	testhost.Must(t, err)
	expectRead(t, command, "in\n")
	_, err = command.WriteString("out\n")
	testhost.Must(t, err)
	relay.Finish().Close()
	expectRead(t, user, "out\r\n") // Only one of the two terminals formats it.
	if relay.Attached() || !bytes.Equal(modesOf(t, host), before) {
		t.Error("the user's terminal was not restored")
	}
}

func TestRescueRestoresOnlyWhatARelayLeft(t *testing.T) {
	_, host := openCooked(t, 24, 80)
	saved := modesOf(t, host)
	cooked, err := decodeModes(saved)
	testhost.Must(t, err)
	shells := *cooked
	shells.Lflag |= unix.ECHO
	for name, c := range map[string]struct{ left, want *unix.Termios }{
		"raw":                  {left: raw(*cooked, false), want: cooked},
		"raw, with formatting": {left: raw(*cooked, true), want: cooked},
		"set up by the shell":  {left: &shells, want: &shells},
	} {
		testhost.Must(t, setModes(host, c.left))
		Rescue(host, saved)
		if got, err := getModes(host); err != nil || *got != *c.want {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}
