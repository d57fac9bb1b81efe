package login

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// exchangeTimeout bounds the time for which one sandbox keeps the others from refreshing.
const exchangeTimeout = 30 * time.Second

const (
	refreshToken = "refresh_token"
	// subjectToken is the field in which a client offers one token for another.
	subjectToken = "subject_token"
)

// tokenFields hold the tokens in an answer.
var tokenFields = []string{"access_token", refreshToken, "id_token", "token", "raw_key", "api_key", "key"}

// otherGrants are those by which a command shows a secret of its own. They make no login.
var otherGrants = []string{refreshToken, "client_credentials", "urn:ietf:params:oauth:grant-type:jwt-bearer"}

var errUnreadable = errors.New("its answer may hold a token, in a form that cordon cannot read")

// An exchange is one request to an endpoint.
type exchange struct {
	*Account
	request *http.Request
	body    message
	send    func(*http.Request) (*http.Response, error)
	// response lacks its body, which is answer.
	response *http.Response
	answer   []byte
}

// Exchange sends a request to one of the Endpoints. It keeps the tokens in the answer, and puts stand-ins there.
func (a *Account) Exchange(r *http.Request, send func(*http.Request) (*http.Response, error)) (*http.Response, error) {
	data, err := readBody(r.Body)
	if err != nil {
		return nil, err
	}
	a.exchanging.RLock()
	defer a.exchanging.RUnlock()
	e := &exchange{Account: a, request: r, send: send}
	e.body, _ = parseMessage(data) // What cannot be read is sent as it is.
	switch {
	case strings.Contains(e.body.get(refreshToken), markStart):
		err = e.renew(refreshToken)
	case strings.Contains(e.body.get(subjectToken), markStart):
		err = e.renew(subjectToken)
	case slices.Contains(otherGrants, e.body.get("grant_type")) && r.Header["Authorization"] == nil:
		err = e.roundTrip(e.body.bytes())
	default:
		err = e.logIn(data)
	}
	if err != nil {
		return nil, err
	}
	e.response.Body, e.response.ContentLength = io.NopCloser(bytes.NewReader(e.answer)), int64(len(e.answer))
	e.response.Header.Set("Content-Length", strconv.Itoa(len(e.answer)))
	return e.response, nil
}

// roundTrip goes on if the client leaves, since the server may have replaced the refresh token by then.
func (e *exchange) roundTrip(body []byte) (err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(e.request.Context()), exchangeTimeout)
	defer cancel()
	out := e.request.Clone(ctx)
	out.Body, out.ContentLength, out.TransferEncoding = http.NoBody, int64(len(body)), nil
	if len(body) > 0 {
		out.Body = io.NopCloser(bytes.NewReader(body))
	}
	out.Header.Set("Accept-Encoding", "identity")
	out.Header.Del("Range")
	if e.response, err = e.send(out); err != nil {
		return err
	}
	defer e.response.Body.Close()
	var answer io.Reader = e.response.Body
	switch e.response.Header.Get("Content-Encoding") {
	case "", "identity":
	case "gzip":
		if answer, err = gzip.NewReader(answer); err != nil {
			return err
		}
	default:
		return errUnreadable
	}
	e.response.Header.Del("Content-Encoding")
	e.answer, err = readBody(answer)
	return err
}

// issued parses the answer, and returns its tokens by their fields.
func (e *exchange) issued() (answer message, tokens map[string]string, err error) {
	answer, ok := parseMessage(e.answer)
	if !ok && e.response.StatusCode < http.StatusMultipleChoices {
		return answer, nil, errUnreadable
	}
	tokens = map[string]string{}
	for _, field := range tokenFields {
		if token := answer.get(field); token != "" {
			tokens[field] = token
		}
	}
	return answer, tokens, nil
}

// keep moves tokens from the answer to l, each under the name of its field after prefix.
func (e *exchange) keep(l *login, prefix string, answer message, tokens map[string]string) {
	for field, token := range tokens {
		l.Tokens[prefix+field] = token
		answer.set(field, l.standIn(prefix+field))
	}
	e.answer = []byte(l.echoes().Hide(string(answer.bytes())))
}

// logIn shares a new login only where no working one is shared. Otherwise one project could
// lead all others to an account of its choice.
func (e *exchange) logIn(body []byte) error {
	if err := e.roundTrip(body); err != nil {
		return err
	}
	answer, tokens, err := e.issued()
	if err != nil || len(tokens) == 0 {
		return err
	}
	var l *login
	err = e.Store.update(func(r *record) error {
		shared := r.shared()
		// One that the agent never wrote down cannot serve another workspace.
		l = r.add(e.Folder, shared == nil || shared.IsRefused || !e.collect(shared))
		l.Client = e.body.get("client_id")
		e.keep(l, "", answer, tokens)
		return nil
	})
	if err == nil && e.LoggedIn != nil {
		e.LoggedIn(l.IsShared)
	}
	return err
}

// renew swaps the stand-in in a field for the token as it is once the lock is held, since another
// sandbox may be replacing that.
func (e *exchange) renew(field string) error {
	standIn := e.body.get(field)
	arrival, err := e.Store.read()
	if err != nil {
		return err
	}
	earlier, _ := arrival.find(standIn, e.Folder)
	return e.Store.update(func(r *record) error {
		l, name := r.find(standIn, e.Folder)
		switch {
		case l == nil, earlier == nil, (name == refreshToken) != (field == refreshToken):
			e.answerWith(http.StatusUnauthorized,
				`{"error":"invalid_grant","error_description":"cordon does not have this login; log in again"}`)
			return nil
		case field == refreshToken && l.Refreshes != earlier.Refreshes:
			// A second refresh could end the token that the first has just got.
			e.answerWith(http.StatusOK, l.Answer)
			return nil
		default:
			e.body.set(field, l.Tokens[name])
			return e.forward(l, field == refreshToken)
		}
	})
}

func (e *exchange) forward(l *login, isRefresh bool) error {
	echoes := l.echoes()
	if err := e.roundTrip(e.body.bytes()); err != nil {
		return errors.New(echoes.Hide(err.Error()))
	}
	answer, tokens, err := e.issued()
	switch {
	case err != nil:
		return err
	case len(tokens) > 0 && isRefresh:
		e.keep(l, "", answer, tokens)
		l.Answer, l.IsRefused = string(e.answer), false
		l.Refreshes++
	case len(tokens) > 0:
		e.keep(l, "exchanged_", answer, tokens)
	case isRefresh && (l.Client == "" || l.Client == e.body.get("client_id")):
		l.IsRefused = e.response.StatusCode == http.StatusUnauthorized ||
			bytes.Contains(e.answer, []byte("invalid_grant"))
	}
	e.answer = []byte(echoes.Hide(string(e.answer)))
	echoes.HideInHeader(e.response.Header)
	return nil
}

func (e *exchange) answerWith(status int, body string) {
	e.answer = []byte(body)
	e.response = &http.Response{StatusCode: status, Header: http.Header{}, Request: e.request}
	if strings.HasPrefix(body, "{") {
		e.response.Header.Set("Content-Type", "application/json")
	}
}
