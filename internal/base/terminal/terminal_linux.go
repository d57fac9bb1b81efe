package terminal

import (
	"encoding/binary"
	"os"

	"golang.org/x/sys/unix"
)

// Is reports whether file is a terminal.
func Is(file *os.File) bool {
	_, err := getModes(file)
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

func getModes(file *os.File) (*unix.Termios, error) {
	return unix.IoctlGetTermios(int(file.Fd()), unix.TCGETS)
}

func setModes(file *os.File, modes *unix.Termios) error {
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
	modes.Iflag &^= unix.IGNBRK | unix.BRKINT | unix.PARMRK | unix.ISTRIP | unix.IXON
	modes.Iflag &^= unix.INLCR | unix.IGNCR | unix.ICRNL
	modes.Lflag &^= unix.ECHO | unix.ECHONL | unix.ICANON | unix.ISIG | unix.IEXTEN
	modes.Cc[unix.VMIN], modes.Cc[unix.VTIME] = 1, 0
	if !formatOutput {
		modes.Oflag &^= unix.OPOST
	}
	return &modes
}

// InForeground reports whether this process may use the terminal without being
// stopped. Job control applies only to its own controlling terminal.
func InForeground(file *os.File) bool {
	group, err := unix.IoctlGetUint32(int(file.Fd()), unix.TIOCGPGRP)
	return err != nil || int(group) == unix.Getpgrp()
}

// Modes returns a terminal's settings, in a form that can be sent.
func Modes(file *os.File) ([]byte, error) {
	modes, err := getModes(file)
	if err != nil {
		return nil, err
	}
	return binary.Append(nil, binary.NativeEndian, modes)
}

func decodeModes(encoded []byte) (modes *unix.Termios, err error) {
	modes = &unix.Termios{}
	_, err = binary.Decode(encoded, binary.NativeEndian, modes)
	return modes, err
}

// Rescue puts the saved Modes back on a terminal that a killed relay left raw.
// It leaves alone one that the shell has set up again.
func Rescue(file *os.File, saved []byte) {
	before, err := decodeModes(saved)
	now, nowErr := getModes(file)
	if err == nil && nowErr == nil && (*now == *raw(*before, true) || *now == *raw(*before, false)) {
		_ = setModes(file, before) // Nobody is left to tell.
	}
}

// Open makes a pseudo-terminal with the given Modes, or without any the kernel's usual ones, and size.
func Open(modes []byte, rows, columns uint16) (master, slave *os.File, err error) {
	fd, err := unix.Open("/dev/ptmx", openFlags, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("open a terminal", err)
	}
	master = os.NewFile(uintptr(fd), "master")
	slave, err = openSlave(master, modes, &unix.Winsize{Row: rows, Col: columns})
	if err != nil {
		master.Close()
		return nil, nil, err
	}
	return master, slave, nil
}

const openFlags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC

// openSlave sets up a new pseudo-terminal and opens its other end, without looking up a path.
func openSlave(master *os.File, modes []byte, size *unix.Winsize) (*os.File, error) {
	fd := int(master.Fd())
	if err := unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0); err != nil {
		return nil, err
	}
	if err := unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, size); err != nil {
		return nil, err
	}
	if len(modes) > 0 {
		settings, err := decodeModes(modes)
		if err != nil {
			return nil, err
		}
		if err := setModes(master, settings); err != nil {
			return nil, err
		}
	}
	slave, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.TIOCGPTPEER, openFlags)
	if errno != 0 {
		return nil, os.NewSyscallError("open a terminal", errno)
	}
	return os.NewFile(slave, "slave"), nil
}
