package mcpserver

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon-sandbox/cordon/approval"
)

const (
	// roundTripVersion is the first protocol in which a server cannot call its client.
	// It answers with its question, and the client calls again.
	roundTripVersion = "2026-07-28"
	// maxParked is how long a call waits for that.
	maxParked  = time.Hour
	questionID = "approval"
)

// A run is a request in the gate. It may span several calls.
type run struct {
	questions chan approval.Question
	answers   chan reply
	done      chan approval.Result
	cancel    context.CancelFunc
	// asked is the question that it is parked with.
	asked  approval.Question
	expiry *time.Timer
}

type reply struct {
	answer approval.Answer
	err    error
}

type runKey struct{}

func (s *server) begin(request approval.Request) *run {
	r := &run{questions: make(chan approval.Question), answers: make(chan reply, 1), done: make(chan approval.Result, 1)}
	var ctx context.Context
	ctx, r.cancel = context.WithCancel(context.WithValue(s.ctx, runKey{}, r))
	go func() {
		defer r.cancel()
		result, err := s.gate.Run(ctx, request)
		if err != nil {
			result = approval.Failure(err)
		}
		r.done <- result
	}()
	return r
}

// askClient is the gate's Ask. It hands the question to the call that attends the run.
func askClient(ctx context.Context, q approval.Question) (approval.Answer, error) {
	r := ctx.Value(runKey{}).(*run)
	select {
	case r.questions <- q:
	case <-ctx.Done():
	}
	select {
	case given := <-r.answers:
		return given.answer, given.err
	case <-ctx.Done():
		return approval.Answer{}, ctx.Err()
	}
}

// attend returns a run's result, or the question that the client must come back with.
func (s *server) attend(ctx context.Context, call *mcp.CallToolRequest, r *run) (*mcp.CallToolResult, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	for {
		select {
		case result := <-r.done:
			return present(result), nil
		case <-ctx.Done():
			r.cancel()
			<-r.done
			return nil, ctx.Err()
		case q := <-r.questions:
			switch capabilities := call.ClientCapabilities(); {
			case capabilities == nil || capabilities.Elicitation == nil:
				r.answers <- reply{err: errors.New("this client cannot ask its user, since it lacks elicitation")}
			case call.ProtocolVersion() >= roundTripVersion:
				r.asked = q
				return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{questionID: form(q)}, RequestState: s.parked.put(r)}, nil
			default:
				filled, err := call.Session.Elicit(ctx, form(q))
				if err != nil {
					err = fmt.Errorf("the client could not ask its user: %w", err)
				}
				r.answers <- reply{readForm(q, filled), err}
			}
		}
	}
}

// resume goes on with the request that was shown, whatever the new call's arguments are.
func (s *server) resume(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	r := s.parked.take(call.Params.RequestState)
	if r == nil {
		return complaint("that question has expired, or was answered already; call again"), nil
	}
	filled, _ := call.Params.InputResponses[questionID].(*mcp.ElicitResult)
	r.answers <- reply{answer: readForm(r.asked, filled)}
	return s.attend(ctx, call, r)
}

func form(q approval.Question) *mcp.ElicitParams {
	var names, labels []string
	for _, choice := range q.Choices {
		names, labels = append(names, choice.String()), append(labels, q.Label(choice))
	}
	// Lists of strings always encode.
	encodedNames, _ := json.Marshal(names)
	encodedLabels, _ := json.Marshal(labels)
	return &mcp.ElicitParams{Message: q.Text(), RequestedSchema: json.RawMessage(fmt.Sprintf(`{"type": "object", "required": ["answer"], "properties": {
		"answer": {"type": "string", "title": "Answer", "enum": %s, "enumNames": %s},
		"message": {"type": "string", "title": "A message for the agent, after a no"}}}`, encodedNames, encodedLabels))}
}

// readForm takes all but an accepted form with a known answer for a no.
func readForm(q approval.Question, filled *mcp.ElicitResult) (answer approval.Answer) {
	if filled == nil || filled.Action != "accept" {
		return answer
	}
	answer.Message, _ = filled.Content["message"].(string)
	name, _ := filled.Content["answer"].(string)
	for _, choice := range q.Choices {
		if choice.String() == name {
			answer.Choice = choice
		}
	}
	return answer
}

// parking holds the runs that wait for their client's next call.
type parking struct {
	mu   sync.Mutex
	runs map[string]*run
}

func (p *parking) put(r *run) (ticket string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.runs == nil {
		p.runs = map[string]*run{}
	}
	ticket = rand.Text()
	p.runs[ticket], r.expiry = r, time.AfterFunc(maxParked, func() {
		if p.take(ticket) != nil {
			r.cancel()
		}
	})
	return ticket
}

func (p *parking) take(ticket string) *run {
	p.mu.Lock()
	defer p.mu.Unlock()
	r := p.runs[ticket]
	if delete(p.runs, ticket); r != nil {
		r.expiry.Stop()
	}
	return r
}
