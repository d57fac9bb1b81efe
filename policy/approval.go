package policy

import (
	"errors"
	"fmt"
	"strings"
)

// Approval holds the rules by which a gate decides on a command. They do not affect the sandbox.
type Approval struct {
	// Mode is empty for ModeSuggest.
	Mode ApprovalMode `json:"mode,omitempty"`
	// Allow lists the commands that run unasked, in the sandbox.
	Allow []Prefix `json:"allow,omitempty"`
	// Ask lists those that need a person's yes, and Reject those that never run.
	// Reject beats Ask, which beats Allow.
	Ask    []Prefix `json:"ask,omitempty"`
	Reject []Prefix `json:"reject,omitempty"`
}

// ApprovalMode says which commands need a person's yes, where no rule does.
type ApprovalMode string

// The modes.
const (
	// ModeSuggest asks for all but the commands that are known to be harmless.
	ModeSuggest ApprovalMode = "suggest"
	// ModeAutoEdit also applies, unasked, a patch that stays in the writable directories.
	ModeAutoEdit ApprovalMode = "auto-edit"
	// ModeFullAuto runs everything in the sandbox, and asks when a call wants more.
	ModeFullAuto ApprovalMode = "full-auto"
	// ModeOnRequest is a newer name for ModeFullAuto.
	ModeOnRequest ApprovalMode = "on-request"
	// ModeOnFailure is ModeFullAuto, and offers a retry after a denial.
	ModeOnFailure ApprovalMode = "on-failure"
	// ModeNever is ModeFullAuto, and rejects where that would ask.
	ModeNever ApprovalMode = "never"
)

// UnmarshalText accepts the name of a mode.
func (m *ApprovalMode) UnmarshalText(text []byte) error {
	return parseChoice(m, text, ModeSuggest, ModeAutoEdit, ModeFullAuto, ModeOnRequest, ModeOnFailure, ModeNever)
}

// A Prefix is the first words of a command. A file may give it as one string, in
// which blanks separate the words.
type Prefix []string

// parsePrefix refuses what looks like a shell's syntax or a pattern, which would match nothing.
func parsePrefix(text string) (Prefix, error) {
	if strings.ContainsAny(text, "'\"“”‘’*|&;<>$,") {
		return nil, fmt.Errorf(`%.80q is more than plain words; a rule is the start of one command, `+
			`such as "git push", or a list of its words`, text)
	}
	return Prefix(strings.Fields(text)), nil
}

func decodePrefixes(n *node, key string) (prefixes []Prefix, err error) {
	items, err := itemsOf(n, key, `a list, such as ["git push", "rm"]`)
	if err != nil {
		return nil, err
	}
	for _, item := range items {
		prefix, err := decodePrefix(item, key)
		if err != nil {
			return nil, err
		}
		if len(prefix) == 0 || prefix[0] == "" {
			return nil, badValue(item, key, errors.New("a rule names no program"))
		}
		prefixes = append(prefixes, prefix)
	}
	return prefixes, nil
}

func decodePrefix(n *node, key string) (prefix Prefix, err error) {
	if n.kind == kindString {
		prefix, err = parsePrefix(n.text)
		return prefix, badValue(n, key, err)
	}
	if n.kind != kindList {
		return nil, mismatch(n, "each entry of "+key, "a string, or a list of words")
	}
	for _, word := range n.items {
		if word.kind != kindString {
			return nil, mismatch(word, "each word in "+key, "a string")
		}
		prefix = append(prefix, word.text)
	}
	return prefix, nil
}
