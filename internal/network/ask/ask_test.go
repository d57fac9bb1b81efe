package ask

import (
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
)

func port(number int) hostrule.Target {
	return hostrule.Target{Host: hostrule.Host{Name: "a.test"}, Port: uint16(number)}
}

func start(t *testing.T, b *Broker, target hostrule.Target) <-chan bool {
	outcome := make(chan bool, 1)
	go func() { outcome <- b.Ask(t.Context(), target) }()
	return outcome
}

func TestEachTargetIsAskedAboutOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var saved []hostrule.Target
		b := NewBroker(DefaultLimits, "/w", "", func(target hostrule.Target) { saved = append(saved, target) })
		defer b.Close()
		for i, line := range []string{"y\n", " A\n", "\n", "\x1b[?1;2$y\n"} {
			first, second := start(t, b, port(i)), start(t, b, port(i))
			(<-b.Questions()).Reply(ParseAnswer(line))
			began := time.Now()
			want := i < 2
			if <-first != want || <-second != want || b.Ask(t.Context(), port(i)) != want || time.Since(began) > 0 {
				t.Errorf("%q did not settle it as %v", line, want)
			}
		}
		if !slices.Equal(saved, []hostrule.Target{port(1)}) {
			t.Errorf("saved %v", saved)
		}
	})
}

func TestNoAnswerMeansNo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limits := DefaultLimits
		limits.Open, limits.Refusals = 1, 2
		b := NewBroker(limits, "/w", "", nil)
		defer b.Close()
		check := func(what string, outcome <-chan bool, after time.Duration) {
			if began := time.Now(); <-outcome || time.Since(began) != after {
				t.Errorf("%s was not refused after %v", what, after)
			}
		}
		check("an unseen question", start(t, b, port(1)), limits.Unseen)
		check("the same again", start(t, b, port(1)), 0)
		time.Sleep(limits.Again)
		outcome := start(t, b, port(1))
		(<-b.Questions()).MarkSeen()
		check("one too many at a time", start(t, b, port(2)), 0)
		check("a seen question", outcome, limits.Seen)
		check("one after too many refusals", start(t, b, port(3)), 0)
	})
}

func TestAQuestionIsAnsweredOnTheBoard(t *testing.T) {
	board := Board(t.TempDir())
	b := NewBroker(DefaultLimits, "/w", board, nil)
	defer b.Close()
	outcome := start(t, b, port(1))
	<-b.Questions() // It is posted by now.
	open := board.Open()
	if len(open) != 1 || open[0].Target != "a.test:1" || open[0].Workspace != "/w" {
		t.Fatalf("got %+v", open)
	}
	open[0].MarkSeen()
	if !open[0].Waits() || !open[0].Reply(Yes) || !<-outcome || open[0].Reply(No) {
		t.Error("the first answer did not hold")
	}
	if left, _ := os.ReadDir(string(board)); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}
