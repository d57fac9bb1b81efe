package approval

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
)

var errNoTerminal = errors.New("there is no terminal to ask on")

// prompting keeps two questions off the terminal at once.
var prompting sync.Mutex

// AskOnTerminal is an Options.Ask that uses the process's controlling terminal, and
// never its standard input. It takes a letter and Enter.
func AskOnTerminal(ctx context.Context, q Question) (Answer, error) {
	prompting.Lock()
	defer prompting.Unlock()
	in, out, err := openTerminal()
	if err != nil {
		return Answer{}, errNoTerminal
	}
	defer out.Close()
	defer in.Close()
	defer context.AfterFunc(ctx, func() { in.Close() })()
	var menu strings.Builder
	for _, choice := range q.Choices {
		fmt.Fprintf(&menu, "  [%s] %s\n", choice.String()[:1], q.Label(choice))
	}
	// The command's output may have left the terminal hiding or garbling text.
	const reset = "\x1b[0m\x0f\x1b(B"
	fmt.Fprintf(out, "%s\ncordon: %s\n%s", reset, colourPatch(q), &menu)
	lines := bufio.NewScanner(in)
	fmt.Fprint(out, "> ")
	for lines.Scan() {
		typed := strings.ToLower(strings.TrimSpace(lines.Text()))
		if typed == "" {
			return Answer{}, nil
		}
		for _, choice := range q.Choices {
			if typed != choice.String() && typed != choice.String()[:1] {
				continue
			}
			if choice != No {
				return Answer{Choice: choice}, nil
			}
			fmt.Fprint(out, "A message for the agent, or just Enter: ")
			lines.Scan()
			return Answer{Message: strings.TrimSpace(lines.Text())}, nil
		}
		fmt.Fprint(out, "Type one of the letters, and Enter.\n> ")
	}
	return Answer{}, errors.New("the terminal gave no answer")
}

func colourPatch(q Question) string {
	if q.Patch == "" || os.Getenv("NO_COLOR") != "" {
		return q.Text()
	}
	lines := strings.Split(q.Text(), "\n")
	colours := map[string]string{"  +": "32", "  -": "31", "  *": "1"} // These are green, red and bold.
	for i, line := range lines {
		if colour := colours[line[:min(3, len(line))]]; colour != "" {
			lines[i] = "\x1b[" + colour + "m" + line + "\x1b[0m"
		}
	}
	return strings.Join(lines, "\n")
}
