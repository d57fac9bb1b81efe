package server

import (
	"io"
	"os"
	"runtime"

	"github.com/cordon-sandbox/cordon/internal/base/terminal"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/ipc/pump"
	"github.com/cordon-sandbox/cordon/internal/ipc/wire"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
)

// streams are a command's standard streams. Either the client has passed them as files,
// or they are pipes or a pseudo-terminal whose data travels in messages.
type streams struct {
	command  *command
	standard [3]*os.File
	extra    *os.File
	// ends are the files that the command gets copies of.
	ends []*os.File
	// feed is the other end of the command's input, if that comes in messages.
	feed  *os.File
	pumps []*pump.Pump
	// screen takes the output of a terminal whose data travels in messages. terminal is set once that is relayed.
	screen   *os.File
	terminal *relayedTerminal
}

// open fills in standard, unless the Runner provides its own.
func (s *streams) open(runnerHasOwn bool) error {
	r := s.command.request
	passed := len(s.ends) > 0 || r.Terminal != nil || r.ExtraFile
	switch {
	case runnerHasOwn && (passed || r.Stdin):
		return control.BadRequest("this command has cordon's own streams, so run takes no stdin or terminal")
	case runnerHasOwn:
		return nil
	case r.Terminal != nil && !s.command.conn.CarriesFiles():
		return s.openScreen(r.Terminal)
	case passed && r.Stdin:
		return control.BadRequest("a command takes either files or stdin messages, not both")
	case passed:
		return s.arrangeFiles(r.Terminal, r.ExtraFile)
	default:
		return s.openPipes()
	}
}

// arrangeFiles expects a file for each stream that the command's pseudo-terminal does not replace.
// The user's own terminal never gets in, since a command could type into it.
func (s *streams) arrangeFiles(settings *terminal.Settings, hasExtra bool) error {
	files := s.ends
	for i := range s.standard {
		if settings != nil && settings.Streams[i] {
			continue
		}
		if len(files) == 0 || isTerminal(files[0]) {
			return control.BadRequest("a command needs three streams, of which none is the user's own terminal")
		}
		s.standard[i], files = files[0], files[1:]
	}
	if !hasExtra {
		return nil
	}
	if len(files) == 0 || !isRegular(files[0]) {
		return control.BadRequest("extra_file needs a regular file after the streams")
	}
	s.extra = files[0]
	return nil
}

func isRegular(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode().IsRegular()
}

func (s *streams) openScreen(settings *terminal.Settings) error {
	if runtime.GOOS != "linux" || settings.Streams != [3]bool{true, true, true} {
		return control.BadRequest("on stdio, a terminal needs Linux, and takes the place of all three streams")
	}
	p, screen, err := pump.Start(output{command: s.command, kind: control.KindStdout})
	if err != nil {
		return err
	}
	s.pumps = append(s.pumps, p)
	s.screen = screen
	return nil
}

// relayTerminal starts to carry the data of the job's terminal, if that is to travel in messages.
func (s *streams) relayTerminal(job supervisor.Job) (err error) {
	if s.screen == nil {
		return nil
	}
	if s.terminal, err = newRelayedTerminal(job.Terminal(), s.screen); err != nil {
		return err
	}
	s.command.senders.Go(func() { s.copyInput(s.terminal) })
	return nil
}

func (s *streams) openPipes() error {
	if err := s.openInput(); err != nil {
		return err
	}
	for _, kind := range []control.Kind{control.KindStdout, control.KindStderr} {
		p, end, err := pump.Start(output{command: s.command, kind: kind})
		if err != nil {
			return err
		}
		s.pumps = append(s.pumps, p)
		s.ends = append(s.ends, end)
	}
	s.standard = [3]*os.File(s.ends)
	return nil
}

func (s *streams) openInput() error {
	if !s.command.request.Stdin {
		null, err := os.Open(os.DevNull)
		s.ends = append(s.ends, null)
		return err
	}
	end, feed, err := os.Pipe()
	if err != nil {
		return err
	}
	end.Fd() // This makes the command's end blocking, as programs expect.
	s.ends = append(s.ends, end)
	s.feed = feed
	s.command.senders.Go(func() { s.copyInput(feed) })
	return nil
}

// copyInput drops what the command does not read.
func (s *streams) copyInput(to io.WriteCloser) {
	c := s.command
	<-c.announced
	for {
		select {
		case data := <-c.input:
			if len(data) == 0 {
				to.Close()
			} else {
				_, _ = to.Write(data)
			}
			_ = c.conn.Send(control.KindStdinTaken, c.id, nil)
		case <-c.ended:
			return
		}
	}
}

// closeEnds is called once the command has its copies, so that a reader sees the end when the command closes one.
func (s *streams) closeEnds() {
	wire.CloseAll(s.ends)
	s.ends = nil
}

// finish returns once all that the command wrote has been sent. What its background processes write later is dropped.
func (s *streams) finish() {
	s.closeEnds()
	if s.feed != nil {
		s.feed.Close()
	}
	if s.terminal != nil {
		s.terminal.finish()
	}
	if s.screen != nil {
		s.screen.Close()
	}
	for _, p := range s.pumps {
		// An error means that the client is gone.
		if rest, _ := p.Finish(); rest != nil {
			go pump.Drain(io.Discard, rest)
		}
	}
}

// output sends what is written to it as messages of one kind.
type output struct {
	command *command
	kind    control.Kind
}

func (o output) Write(data []byte) (int, error) {
	<-o.command.announced
	o.command.awaitResume()
	if err := o.command.conn.Send(o.kind, o.command.id, control.Data{Bytes: data}); err != nil {
		return 0, err
	}
	return len(data), nil
}
