package approval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/base/shellword"
	"github.com/cordon-sandbox/cordon/internal/gate/script"
	"github.com/cordon-sandbox/cordon/report"
)

const (
	// maxRetries bounds the offers for one command, which may meet one restriction after another.
	maxRetries = 5
	// maxOffered bounds the flags of a retry, which a person must read.
	maxOffered      = 40
	maxExplanations = 10
)

// Choice is what a person decides about a Question.
type Choice int

// The choices. The zero value is no.
const (
	// No leaves it, and lets the agent go on.
	No Choice = iota
	// Yes runs it in the sandbox, with what the Question allows.
	Yes
	// Always is Yes, also for this very command in this directory, for the Gate's life.
	// For a patch it covers those that change no other files.
	Always
	// Stop is No, and tells the agent to end its turn.
	Stop
	// Explain runs nothing, and asks again with an Explanation.
	Explain
	// Outside runs it with no sandbox at all, once.
	Outside
)

// String returns the choice's name in lower case.
func (c Choice) String() string {
	names := map[Choice]string{
		No: "no", Yes: "yes", Always: "always", Stop: "stop", Explain: "explain", Outside: "outside",
	}
	return names[c]
}

func (c Choice) approves() bool { return c == Yes || c == Always || c == Outside }

// An Answer is a Choice. Any that the Question did not offer is No.
type Answer struct {
	Choice Choice
	// Message is for the agent, after No or Stop.
	Message string
}

// A Question is a command that waits for a person. Its fields hold an agent's raw
// text, so show them through Text, or escape them.
type Question struct {
	Args []string
	Dir  string
	// Patch is set for a call of apply_patch.
	Patch string
	// Reason says why the Gate asks, and Justification why the agent wants it.
	Reason, Justification string
	// Allow holds the flags that a Yes would add to the sandbox.
	Allow []string
	// Retry says that the command has run and failed, with these Denials.
	Retry   bool
	Denials []report.Denial
	Choices []Choice
	// Notes tell of what the command's text does not show.
	Notes []string
	// Explanation is set after Explain.
	Explanation []string
}

// Text returns all that a person needs in order to answer, with nothing in it that
// acts on a terminal.
func (q Question) Text() string {
	var lines []string
	switch {
	case q.Retry:
		lines = append(lines, "This failed in the sandbox, and may have done a part of its work:")
	case q.Patch != "":
		lines = append(lines, "Apply this patch?")
	default:
		lines = append(lines, "Run this command?")
	}
	if q.Patch == "" {
		lines = append(lines, "  "+shellword.Join(q.Args))
	}
	for line := range strings.Lines(q.Patch) {
		lines = append(lines, "  "+strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    "))
	}
	lines = append(lines, "In: "+shellword.Quote(q.Dir), "Asked because "+q.Reason)
	if q.Justification != "" {
		lines = append(lines, fmt.Sprintf("The agent says: %.500q", q.Justification))
	}
	const maxShown = 10
	for _, denial := range q.Denials[:min(len(q.Denials), maxShown)] {
		lines = append(lines, fmt.Sprintf("Denied: %s %s", denial.Op, shellword.Quote(denial.Target)))
	}
	if extra := len(q.Denials) - maxShown; extra > 0 {
		lines = append(lines, fmt.Sprintf("Denied: %d more", extra))
	}
	lines = slices.Concat(lines, q.Notes, q.Explanation)
	if len(q.Allow) > 0 {
		lines = append(lines, "Yes adds to the sandbox: "+shellword.Join(q.Allow))
		lines = append(lines, cautions(q.Denials)...)
	}
	for i, line := range lines {
		lines[i] = rawtext.Printable(line)
	}
	return strings.Join(lines, "\n")
}

// cautions returns a line for each flag of denials that would open a key or lift a guard.
func cautions(denials []report.Denial) (lines []string) {
	for _, denial := range denials {
		line := "Take care with " + shellword.Join(denial.Allow) + ": " + denial.Caution
		if denial.Caution != "" && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// Label says what a choice would do about q.
func (q Question) Label(c Choice) string {
	switch {
	case c == Yes && q.Retry:
		return "yes, retry in the sandbox with just that"
	case c == Yes:
		return "yes, in the sandbox"
	case c == Always && q.Patch != "":
		return "always, for patches to these files"
	case c == Always:
		return "always, for this exact command and folder"
	case c == No:
		return "no, and let the agent go on"
	case c == Stop:
		return "no, and stop the agent"
	case c == Explain:
		return "explain"
	case c == Outside:
		return "retry OUTSIDE the sandbox, with all your files, keys and network"
	default:
		return ""
	}
}

func (c *call) question() Question {
	q := Question{
		Args:          c.Args,
		Dir:           cmp.Or(c.patchDir, c.dir),
		Reason:        c.Reason,
		Justification: c.Justification,
		Allow:         c.allow,
		Notes:         slices.Concat(c.notices, c.links),
		Choices:       []Choice{Yes, Always, No, Stop, Explain},
	}
	if c.patch != nil {
		q.Patch = c.patch.String()
	}
	return q
}

// offerRetry returns the question to ask, if the sandbox may have caused a failure.
func (g *Gate) offerRetry(c *call, result Result) (q Question, offered bool) {
	deniedNothing := result.Watched && len(result.Denials) == 0
	if !g.options.AskOnFailure || result.Metadata.ExitCode == 0 || deniedNothing || c.outside || c.sharedOnly {
		return q, false
	}
	q = c.question()
	q.Retry = true
	q.Denials = result.Denials
	q.Reason = "the sandbox denied it something"
	if len(result.Denials) == 0 {
		q.Reason = "the sandbox may be the cause; its denials cannot be watched here"
	}
	q.Allow = withoutStaleWrites(q.Allow, result.Denials)
	for _, denial := range result.Denials {
		if len(q.Allow) < maxOffered {
			q.Allow = joinFlags(q.Allow, denial.Allow)
		}
	}
	q.Choices = []Choice{Yes, Always, No, Stop, Explain, Outside}
	if slices.Equal(joinFlags(c.allow, q.Allow), joinFlags(c.allow, nil)) {
		// No new flag would help, so a retry in the sandbox is pointless.
		q.Allow = nil
		q.Choices = []Choice{No, Stop, Explain, Outside}
	}
	return q, true
}

var errNobody = errors.New("there is nobody to ask")

// ask puts q to the person, again after each Explain. With an error, the answer is No.
func (g *Gate) ask(ctx context.Context, c *call, q Question) (Answer, error) {
	if g.options.Ask == nil {
		return Answer{}, errNobody
	}
	if g.options.Share && len(q.Allow) > 0 {
		q.Notes = append(q.Notes, "It would run "+notShared+".")
	}
	for range maxExplanations {
		shown := q
		shown.Args = slices.Clone(q.Args)
		shown.Allow = slices.Clone(q.Allow)
		shown.Choices = slices.Clone(q.Choices)
		answer, err := g.options.Ask(ctx, shown)
		switch {
		case err != nil:
			return Answer{}, err
		case ctx.Err() != nil:
			return Answer{}, ctx.Err()
		case !slices.Contains(q.Choices, answer.Choice):
			return Answer{}, nil
		case answer.Choice != Explain:
			return answer, nil
		}
		q.Explanation = g.explain(c)
	}
	return Answer{}, nil
}

func (g *Gate) approve(c *call, answer Answer, allow []string) {
	c.allow = allow
	c.outside = answer.Choice == Outside
	if answer.Choice == Always {
		g.memory.remember(c)
	}
}

func (g *Gate) explain(c *call) (lines []string) {
	commands, certain := script.Plain(c.Args)
	switch {
	case c.patch != nil:
		lines = append(lines, "It changes all of its files or none, from inside the sandbox.")
		for _, file := range c.unwritable {
			lines = append(lines, "The sandbox as it is cannot write "+shellword.Quote(file))
		}
	case !certain:
		lines = append(lines, "Its script has expansions, redirections or other syntax, "+
			"so what it runs cannot be told from its text.")
	default:
		for _, command := range commands {
			what := "may do anything that the sandbox allows"
			if command.Harmless() {
				what = "only reads"
			}
			lines = append(lines, fmt.Sprintf("%s: %s", shellword.Join(command.Args), what))
		}
	}
	return append(lines, fmt.Sprintf("The sandbox's workspace is %s. `cordon explain` lists all that it allows.",
		shellword.Quote(g.workspace)))
}
