package sandbox

import (
	"os"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/ipc/control"
)

// request returns what cordon is asked for c.
func (c *Cmd) request() (control.Request, error) {
	if err := c.context().Err(); err != nil {
		return control.Request{}, err
	}
	r := control.Request{
		Args:       c.Args,
		File:       c.file,
		Env:        os.Environ(),
		Policy:     c.Policy,
		ReadOnly:   c.ReadOnly,
		Denials:    c.Denials,
		Unconfined: c.Consent.IsGiven(),
	}
	if c.Env != nil {
		r.Env = lastOfEach(c.Env)
	}
	var err error
	if r.Dir, err = control.Absolute(c.Dir); err != nil {
		return control.Request{}, err
	}
	for _, file := range c.PolicyFiles {
		if file, err = control.Absolute(file); err != nil {
			return control.Request{}, err
		}
		r.PolicyFiles = append(r.PolicyFiles, file)
	}
	return r, nil
}

// lastOfEach drops a variable that a later entry sets again, as os/exec does. The result is never nil.
func lastOfEach(env []string) []string {
	last := map[string]int{}
	for i, entry := range env {
		last[variableName(entry)] = i
	}
	kept := []string{}
	for i, entry := range env {
		if last[variableName(entry)] == i {
			kept = append(kept, entry)
		}
	}
	return kept
}

// variableName allows a name to start with "=", as some do on Windows.
func variableName(entry string) string {
	if entry == "" {
		return ""
	}
	rest, _, _ := strings.Cut(entry[1:], "=")
	return entry[:1+len(rest)]
}
