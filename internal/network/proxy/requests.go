package proxy

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/shellword"
	"github.com/cordon-sandbox/cordon/internal/network/gitpush"
	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
	"github.com/cordon-sandbox/cordon/report"
)

const (
	requestFlag = "--allow-request"
	pushFlag    = "--allow-push"
	// maxShown bounds a path or a reference in an event or a flag.
	maxShown = 1000
)

// overrides are the headers by which some servers let a request stand for another.
var overrides = []string{
	"X-Http-Method-Override", "X-Http-Method", "X-Method-Override", "X-Original-Url", "X-Rewrite-Url",
}

// requestEvent describes r as it came from the sandbox, and as refused.
func requestEvent(r *http.Request, t hostrule.Target) report.Event {
	return report.Event{Op: report.Request, Target: fmt.Sprintf("%.40s %s%.*s", r.Method, t, maxShown, sentPath(r.URL))}
}

// judge applies the rules on requests. It answers one that they refuse, and reports whether r may go on.
func (p *Proxy) judge(w http.ResponseWriter, r *http.Request, t hostrule.Target) bool {
	rules := p.gate.rules.Load().Requests
	if !rules.Binds(t) {
		return true
	}
	request, err := newRequest(r, t)
	if err != nil {
		p.refuseRequest(w, r, t, fmt.Sprintf("cannot be checked against %s, since %v", requestFlag, err))
		return false
	}
	if rules.Decide(request) == hostrule.RequestUnlisted && rules.MayAskAbout(t) && p.gate.askToAllow(r.Context(), t) {
		rules = p.gate.rules.Load().Requests
	}
	switch rules.Decide(request) {
	case hostrule.RequestAllowed:
		return true
	case hostrule.PushByBranch:
		return p.judgePush(w, r, rules, request)
	case hostrule.PushUnlisted:
		p.refuseRequest(w, r, t, "is a push to a repository that no "+pushFlag+" names",
			flagFor(pushFlag, request.PushPattern(""))...)
	case hostrule.RequestDenied:
		p.refuseRequest(w, r, t, "is refused by a --deny-request rule, which no "+requestFlag+" lifts")
	default:
		p.refuseRequest(w, r, t, "is not an allowed request", flagFor(requestFlag, request.Pattern())...)
	}
	return false
}

func newRequest(r *http.Request, t hostrule.Target) (request hostrule.Request, err error) {
	if i := slices.IndexFunc(overrides, func(name string) bool { return r.Header[name] != nil }); i >= 0 {
		return request, fmt.Errorf("its header %s could make it another request", overrides[i])
	}
	// HTTP/2 takes a blank, which would end the target in HTTP/1.
	if strings.Contains(r.RequestURI, " ") {
		return request, errors.New("its target holds a blank")
	}
	request = hostrule.Request{Target: t, Method: r.Method, Query: r.URL.RawQuery}
	request.IsFetch = r.Header.Get("Content-Type") == "application/x-git-upload-pack-request"
	request.Path, err = hostrule.ParsePath(sentPath(r.URL))
	return request, err
}

// flagFor returns a flag with its value, or nothing if that is empty or too long to be of use.
func flagFor(flag, value string) []string {
	if value == "" || len(value) > maxShown {
		return nil
	}
	return []string{flag, value}
}

func withAdvice(why string, allow []string) string {
	if len(allow) == 0 {
		return why
	}
	return why + "; " + shellword.Join(allow) + " allows it"
}

func (p *Proxy) refuseRequest(w http.ResponseWriter, r *http.Request, t hostrule.Target, why string, allow ...string) {
	event := requestEvent(r, t)
	event.Allow = allow
	p.recorder.Record(event)
	http.Error(w, bodyPrefix+event.Target+" "+withAdvice(why, allow), http.StatusForbidden)
}

// judgePush lets a push go on only if all of it is allowed.
func (p *Proxy) judgePush(
	w http.ResponseWriter, r *http.Request, rules hostrule.Requests, request hostrule.Request,
) bool {
	push, err := gitpush.Push{}, errors.New("it is compressed")
	if r.Header["Content-Encoding"] == nil {
		push, err = gitpush.Read(r.Body)
	}
	if err != nil {
		p.refuseRequest(w, r, request.Target, fmt.Sprintf("cannot be checked against %s, since %v", pushFlag, err))
		return false
	}
	events := make([]report.Event, len(push.Updates))
	reasons := make([]string, len(push.Updates))
	for i, update := range push.Updates {
		target := fmt.Sprintf("%s%.*s %.*s", request.Target, maxShown, request.Path, maxShown, update.Reference)
		events[i] = report.Event{Op: report.Push, Target: target}
		switch {
		case update.Deletes:
			reasons[i] = pushFlag + " never deletes"
		case !rules.AllowsPush(request, update.Reference):
			events[i].Allow = flagFor(pushFlag, request.PushPattern(update.Reference))
			reasons[i] = withAdvice("it is no branch that "+pushFlag+" names", events[i].Allow)
		}
	}
	isAllowed := cmp.Or(reasons...) == ""
	for i, event := range events {
		if event.Allowed = isAllowed; isAllowed || reasons[i] != "" {
			p.recorder.Record(event)
		}
		reasons[i] = bodyPrefix + cmp.Or(reasons[i], "another reference of this push was refused")
	}
	if isAllowed {
		r.Body = readCloser{Reader: io.MultiReader(bytes.NewReader(push.Head), r.Body), Closer: r.Body}
	} else {
		refusePush(w, r, push, reasons)
	}
	return isAllowed
}

func refusePush(w http.ResponseWriter, r *http.Request, push gitpush.Push, reasons []string) {
	_, _ = io.Copy(io.Discard, r.Body) // Git reads no answer before it has sent its pack.
	answer := push.Refusal(reasons)
	if answer == nil {
		http.Error(w, strings.Join(reasons, "\n"), http.StatusForbidden)
		return
	}
	w.Header().Set("Content-Type", gitpush.ResultType)
	_, _ = w.Write(answer) // The client may be gone.
}

type readCloser struct {
	io.Reader
	io.Closer
}
