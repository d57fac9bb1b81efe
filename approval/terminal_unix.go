//go:build linux || darwin

package approval

import "os"

func openTerminal() (in, out *os.File, err error) {
	if out, err = os.OpenFile("/dev/tty", os.O_WRONLY, 0); err != nil {
		return nil, nil, err
	}
	if in, err = os.Open("/dev/tty"); err != nil {
		out.Close()
		return nil, nil, err
	}
	dropTypeAhead(in)
	return in, out, nil
}
