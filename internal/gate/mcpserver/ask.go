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
	// roundTripVersion is the first version of MCP in which a server cannot call its client.
	// The server returns its question as a result, and the client calls again with the answer.
	roundTripVersion = "2026-07-28"
	// answerTimeout is how long a run waits for that second call.
	answerTimeout = time.Hour
	questionID    = "approval"
)

var errCannotAsk = errors.New("this client cannot ask its user, since it lacks elicitation; the user can add " +
	"`--approval never`, and any flag that is needed, to the arguments of `cordon serve`")

// A run is a request in the gate. It may span several calls.
type run struct {
	questions chan approval.Question
	answers   chan reply
	done      chan approval.Result
	cancel    context.CancelFunc
	// asked and expiry are set while the run is pending.
	asked  approval.Question
	expiry *time.Timer
}

type reply struct {
	answer approval.Answer
	err    error
}

type runKey struct{}

// start hands a request to the gate, in the background.
func (s *server) start(request approval.Request) *run {
	ctx, cancel := context.WithCancel(s.ctx)
	r := &run{
		questions: make(chan approval.Question),
		answers:   make(chan reply, 1),
		done:      make(chan approval.Result, 1),
		cancel:    cancel,
	}
	go func() {
		defer r.cancel()
		result, err := s.gate.Run(context.WithValue(ctx, runKey{}, r), request)
		if err != nil {
			result = approval.Failure(err)
		}
		r.done <- result
	}()
	return r
}

// askClient is the gate's Ask. It hands the question to the call that awaits the run.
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

// await returns a run's result, or the question that the client must come back with.
func (s *server) await(ctx context.Context, call *mcp.CallToolRequest, r *run) (*mcp.CallToolResult, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	for {
		select {
		case result := <-r.done:
			return toolResult(result), nil
		case <-ctx.Done():
			r.cancel()
			<-r.done
			return nil, ctx.Err()
		case q := <-r.questions:
			switch capabilities := call.ClientCapabilities(); {
			case capabilities == nil || capabilities.Elicitation == nil:
				r.answers <- reply{err: errCannotAsk}
			case call.ProtocolVersion() >= roundTripVersion:
				r.asked = q
				return &mcp.CallToolResult{
					InputRequests: mcp.InputRequestMap{questionID: form(q)},
					RequestState:  s.pending.put(r),
				}, nil
			default:
				filled, err := call.Session.Elicit(ctx, form(q))
				if err != nil {
					err = fmt.Errorf("the client could not ask its user: %w", err)
				}
				r.answers <- reply{answer: readForm(q, filled), err: err}
			}
		}
	}
}

// resume goes on with the request that was shown, whatever the new call's arguments are.
func (s *server) resume(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	r := s.pending.take(call.Params.RequestState)
	if r == nil {
		return errorResult("that question has expired, or was answered already; call again"), nil
	}
	filled, _ := call.Params.InputResponses[questionID].(*mcp.ElicitResult)
	r.answers <- reply{answer: readForm(r.asked, filled)}
	return s.await(ctx, call, r)
}

func form(q approval.Question) *mcp.ElicitParams {
	var names, labels []string
	for _, choice := range q.Choices {
		names = append(names, choice.String())
		labels = append(labels, q.Label(choice))
	}
	// Lists of strings always encode.
	encodedNames, _ := json.Marshal(names)
	encodedLabels, _ := json.Marshal(labels)
	schema := fmt.Sprintf(`{"type": "object", "required": ["answer"], "properties": {
		"answer": {"type": "string", "title": "Answer", "enum": %s, "enumNames": %s},
		"message": {"type": "string", "title": "A message for the agent, after a no"}}}`, encodedNames, encodedLabels)
	return &mcp.ElicitParams{Message: q.Text(), RequestedSchema: json.RawMessage(schema)}
}

// readForm returns a no, unless the form was accepted with one of the choices.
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

// pendingRuns holds the runs that wait for their client's next call.
type pendingRuns struct {
	mu   sync.Mutex
	runs map[string]*run
}

func (p *pendingRuns) put(r *run) (token string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.runs == nil {
		p.runs = map[string]*run{}
	}
	token = rand.Text()
	p.runs[token] = r
	r.expiry = time.AfterFunc(answerTimeout, func() {
		if p.take(token) != nil {
			r.cancel()
		}
	})
	return token
}

// take returns nil for a token that is unknown, used or expired.
func (p *pendingRuns) take(token string) *run {
	p.mu.Lock()
	defer p.mu.Unlock()
	r := p.runs[token]
	delete(p.runs, token)
	if r != nil {
		r.expiry.Stop()
	}
	return r
}
