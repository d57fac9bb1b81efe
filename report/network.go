package report

import (
	"slices"
	"time"
)

// The kinds of act that only the proxy sees.
const (
	// Lookup asks for a name's address.
	Lookup Op = "lookup"
	// Request is one HTTP request. Its target is METHOD HOST:PORT/PATH, without the query.
	Request Op = "request"
	// Push changes one of git's references. Its target is HOST:PORT/PATH REFERENCE.
	Push Op = "push"
)

// An Event is one act that was allowed or refused. It is a line of what `cordon --events FILE` writes.
type Event struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	Allowed bool      `json:"allowed"`
	Op      Op        `json:"op"`
	// Target is as in a denial. A request is listed without its query and its headers.
	Target string `json:"target"`
	// Secrets names those that a request was given.
	Secrets []string `json:"secrets,omitempty"`
	// Allow holds the narrowest flags that would allow a refused act, if any would.
	Allow []string `json:"allow,omitempty"`
}

// Network sums up what a run did through the proxy. Each list is sorted, and has up to a thousand entries.
type Network struct {
	// Reached holds each HOST:PORT that was connected to.
	Reached []string `json:"reached,omitempty"`
	// Refused holds the target of each connection, request and push that was refused.
	Refused []string `json:"refused,omitempty"`
	// Secrets holds the names of those that were used.
	Secrets []string `json:"secrets,omitempty"`
}

// With returns the sum of n and other, either of which may be nil. It may change n.
func (n *Network) With(other *Network) *Network {
	if other == nil {
		return n
	}
	if n == nil {
		n = &Network{}
	}
	add := func(list *[]string, more []string) {
		const most = 1000
		for _, entry := range more {
			if i, found := slices.BinarySearch(*list, entry); !found && len(*list) < most {
				*list = slices.Insert(*list, i, entry)
			}
		}
	}
	add(&n.Reached, other.Reached)
	add(&n.Refused, other.Refused)
	add(&n.Secrets, other.Secrets)
	return n
}
