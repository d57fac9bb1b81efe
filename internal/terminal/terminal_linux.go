package terminal

import (
	"os"

	"golang.org/x/sys/unix"
)

// Is reports whether file is a terminal.
func Is(file *os.File) bool {
	_, err := Modes(file)
	return err == nil
}

// Among returns the first of files that is a terminal, or nil.
func Among(files ...*os.File) *os.File {
	for _, file := range files {
		if Is(file) {
			return file
		}
	}
	return nil
}

// Modes returns a terminal's settings.
func Modes(file *os.File) (*unix.Termios, error) {
	return unix.IoctlGetTermios(int(file.Fd()), unix.TCGETS)
}

// SetModes changes a terminal's settings at once.
func SetModes(file *os.File, modes *unix.Termios) error {
	return os.NewSyscallError("set the terminal's modes", unix.IoctlSetTermios(int(file.Fd()), unix.TCSETS, modes))
}

// Size returns zeros if the terminal has no size.
func Size(file *os.File) (rows, columns uint16) {
	size, err := unix.IoctlGetWinsize(int(file.Fd()), unix.TIOCGWINSZ)
	if err != nil {
		return 0, 0
	}
	return size.Row, size.Col
}

// raw returns modes under which every key reaches the reader as it is.
func raw(modes unix.Termios, formatOutput bool) *unix.Termios {
	modes.Iflag &^= unix.IGNBRK | unix.BRKINT | unix.PARMRK | unix.ISTRIP | unix.INLCR | unix.IGNCR | unix.ICRNL | unix.IXON
	modes.Lflag &^= unix.ECHO | unix.ECHONL | unix.ICANON | unix.ISIG | unix.IEXTEN
	modes.Cc[unix.VMIN], modes.Cc[unix.VTIME] = 1, 0
	if !formatOutput {
		modes.Oflag &^= unix.OPOST
	}
	return &modes
}
