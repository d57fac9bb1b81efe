package terminal

import "os"

// Settings describe the user's terminal, so that a command can be given one like it.
type Settings struct {
	// Modes is the terminal's termios structure, as bytes.
	Modes   []byte `json:"modes"`
	Rows    uint16 `json:"rows"`
	Columns uint16 `json:"columns"`
	// Streams says which of standard input, output and error are the terminal.
	Streams [3]bool `json:"streams"`
	// Background starts the command as a background job, which stops when it first reads the keyboard.
	Background bool `json:"background,omitempty"`
}

// OtherStreams returns those of a command's streams that the terminal does not replace. s may be nil.
func (s *Settings) OtherStreams(streams [3]*os.File) []*os.File {
	var others []*os.File
	for i, stream := range streams {
		if s == nil || !s.Streams[i] {
			others = append(others, stream)
		}
	}
	return others
}
