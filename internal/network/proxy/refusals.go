package proxy

import (
	"fmt"

	"github.com/cordon-sandbox/cordon/internal/base/shellword"
	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
)

const allowFlag = "--allow-host"

type reason int

const (
	unlisted reason = iota
	denied
	private
	keyInClear
)

// A Refusal is a target that the rules do not allow.
type Refusal struct {
	Target hostrule.Target
	reason reason
}

// Error says why, and names the flag that would allow the target.
func (r Refusal) Error() string {
	switch r.reason {
	case denied:
		return fmt.Sprintf("%s is refused by a --deny-host rule, which no %s lifts", r.Target, allowFlag)
	case private:
		return fmt.Sprintf("%s leads to a private address, which a wildcard does not allow; %s allows it",
			r.Target, r.flag())
	case keyInClear:
		return fmt.Sprintf("the request would take a secret to %s without TLS; that needs a private address, "+
			"and a --secret that names the port", r.Target)
	default:
		return fmt.Sprintf("%s is not an allowed host; %s allows it", r.Target, r.flag())
	}
}

// flag returns the flag that allows the target, quoted for a shell.
func (r Refusal) flag() string {
	return allowFlag + " " + shellword.Quote(r.Target.Pattern())
}
