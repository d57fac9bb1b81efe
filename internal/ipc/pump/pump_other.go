//go:build !linux

package pump

import "os"

func newPipe() (from, end *os.File, err error) { return os.Pipe() }

// Finish waits for the pipe's end. On this system no process outlives its command.
func (p *Pump) Finish() (rest *os.File, err error) { return nil, <-p.copied }
