package approval

import (
	"os"

	"golang.org/x/sys/windows"
)

func openTerminal() (in, out *os.File, err error) {
	if out, err = os.OpenFile("CONOUT$", os.O_WRONLY, 0); err != nil {
		return nil, nil, err
	}
	if in, err = os.OpenFile("CONIN$", os.O_RDWR, 0); err != nil {
		out.Close()
		return nil, nil, err
	}
	// Keys that were meant for something else must not count as an answer.
	_ = windows.FlushConsoleInputBuffer(windows.Handle(in.Fd()))
	return in, out, nil
}
