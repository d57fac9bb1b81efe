package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/base/terminal"
	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	"github.com/cordon-sandbox/cordon/internal/network/ask"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
)

func askCommand() *cli.Command {
	return &cli.Command{
		Name:            "ask",
		Usage:           "answer the questions of sandboxes that run with --net ask",
		UsageText:       "cordon ask",
		Description:     "It waits for questions from all your sandboxes, until its input ends.",
		HideHelpCommand: true,
		OnUsageError:    flags.OnUsageError,
		Action: func(c *cli.Context) error {
			stateDir := hostfs.Current("/").StateDir()
			switch {
			case c.Args().Present():
				return errors.New("ask takes no argument")
			case supervisor.InSandbox():
				return errors.New("a sandbox's questions are answered from outside; run this in another terminal")
			case stateDir == "":
				return errors.New("questions pass through cordon's state folder, and there is none; set XDG_STATE_HOME")
			}
			ui.Say("waiting for questions; Ctrl-D ends this")
			answerQuestions(ask.Board(stateDir.Questions()), readLines(os.Stdin), terminal.Is(os.Stdin))
			return nil
		},
	}
}

func readLines(in *os.File) <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(in); scanner.Scan(); {
			lines <- scanner.Text()
		}
	}()
	return lines
}

// answerQuestions returns when lines is closed. A person's line counts only for a question that is shown, and
// a program's waits for the next.
func answerQuestions(board ask.Board, lines <-chan string, isPerson bool) {
	// A line that was meant for a question which has just ended must not answer the next.
	const pause = time.Second
	var shown *ask.Posting
	var held []string
	var next time.Time
	poll := time.NewTicker(ask.PollInterval)
	defer poll.Stop()
	for lines != nil || len(held) > 0 {
		select {
		case line, more := <-lines:
			if !more {
				lines = nil
			} else if shown != nil || !isPerson {
				held = append(held, line)
			}
		case <-poll.C:
		}
		open := board.Open()
		for _, question := range open {
			question.MarkSeen()
		}
		switch {
		case shown != nil && len(held) > 0:
			if !shown.Reply(ask.ParseAnswer(held[0])) {
				ui.Say("that question has ended")
			}
			shown, held = nil, held[1:]
		case shown != nil && !shown.Waits():
			fmt.Println("(ended)")
			shown, next = nil, time.Now().Add(pause)
		case shown == nil && len(open) > 0 && time.Now().After(next):
			shown = &open[0]
			fmt.Print(rawtext.Printable("in " + string(shown.Workspace) + ", " + notice.Question(shown.Target)))
		}
	}
}
