package login

import (
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
	"github.com/cordon-sandbox/cordon/internal/network/secret"
	"github.com/cordon-sandbox/cordon/internal/plan/credential"
)

// shortestEcho is the length from which a token is looked for in what a host sends.
const shortestEcho = 8

// An Account is one kind of login, as one sandbox has it. Any goroutine may use it.
type Account struct {
	// Name is the secret's in the rules on hosts, and in the record of a run.
	Name  string
	Store Store
	// Folder is the agent's, in this sandbox. File and Members say where the agent keeps the login in there.
	Folder, File string
	Members      []string
	// UsersFile returns the text of that file on the host. It may be nil.
	UsersFile func() string
	// Endpoints issue tokens.
	Endpoints []hostrule.RequestRule
	// LoggedIn, if set, is told of each new login.
	LoggedIn func(isShared bool)

	// exchanging is held for reading by each exchange.
	exchanging sync.RWMutex
}

// IsLoggedIn reports whether there is a login for the Folder.
func (a *Account) IsLoggedIn() bool {
	r, err := a.Store.read()
	if err != nil {
		return false
	}
	a.followUsersKey(r)
	return r.first(func(l *login) bool { return l.IsShared || l.Folder == a.Folder }) != nil
}

// Reveal puts tokens in the place of their stand-ins in a request's header, and returns what to hide in the answer.
// That is empty if there was none. A refresh token goes nowhere but into the body of a request to an endpoint.
func (a *Account) Reveal(header http.Header) (echoes secret.Set, err error) {
	read := sync.OnceValues(a.Store.read)
	for _, values := range header {
		for i, value := range values {
			if !strings.Contains(value, markStart) {
				continue
			}
			r, err := read()
			if err != nil {
				return nil, err
			}
			// A scheme such as Bearer may precede it.
			start := strings.LastIndexByte(value, ' ') + 1
			if l, name := r.find(value[start:], a.Folder); l != nil && name != refreshToken {
				values[i] = value[:start] + l.Tokens[name]
				echoes = append(echoes, l.echoes()...)
			}
		}
	}
	return echoes, nil
}

func (l *login) echoes() (set secret.Set) {
	for name, token := range l.Tokens {
		standIn := l.standIn(name)
		if len(standIn) != len(token) {
			standIn = credential.StandIn(name, token)
		}
		if len(token) >= shortestEcho {
			set = append(set, secret.New(name, token, standIn))
		}
	}
	return set
}

// HasEndpointAt reports whether some request to t issues tokens.
func (a *Account) HasEndpointAt(t hostrule.Target) bool {
	return slices.ContainsFunc(a.Endpoints, func(rule hostrule.RequestRule) bool { return rule.Host.Covers(t) })
}

// Issues reports whether a server may take r for a request to one of the Endpoints.
func (a *Account) Issues(r hostrule.Request) bool {
	return slices.ContainsFunc(a.Endpoints, func(rule hostrule.RequestRule) bool { return rule.MayMatch(r) })
}

// Wait returns once no exchange is under way. One that was cut short would lose the new refresh token.
func (a *Account) Wait() {
	a.exchanging.Lock()
	defer a.exchanging.Unlock()
}
