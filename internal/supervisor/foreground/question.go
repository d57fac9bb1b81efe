package foreground

import (
	"github.com/cordon-sandbox/cordon/internal/network/ask"
	"github.com/cordon-sandbox/cordon/internal/notice"
)

// A prompt is a question that is on the user's terminal. The zero value is none, and its channels never yield.
type prompt struct {
	question *ask.Question
	line     <-chan string
	isOver   <-chan struct{}
	restore  func()
}

// ask puts a question on the terminal, or else says how to answer it.
func (s *Session) ask(q *ask.Question) prompt {
	if s.console == nil {
		if s.Say != nil {
			s.Say(notice.QuestionWaits(q.Target))
		}
		return prompt{}
	}
	q.MarkSeen()
	line, restore := s.console.prompt(speaker+notice.Question(q.Target), speaker+notice.QuestionWaits(q.Target))
	if line == nil {
		return prompt{}
	}
	return prompt{question: q, line: line, isOver: q.IsOver, restore: restore}
}

// end gives the terminal back to the command, and then the answer.
func (p *prompt) end(answer ask.Answer) {
	if p.question != nil {
		p.restore()
		p.question.Reply(answer)
	}
	*p = prompt{}
}
