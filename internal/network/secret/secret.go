// Package secret puts real keys in the place of their stand-ins on the way out of a sandbox, and
// stand-ins in the place of the keys on the way back.
package secret

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// A Secret is a key, and what the sandbox has in its place. The two are equally long.
type Secret struct {
	Name, StandIn string
	// value is a function, so that no way of printing a Secret shows it.
	value func() string
}

// New returns a Secret.
func New(name, value, standIn string) Secret {
	return Secret{Name: name, StandIn: standIn, value: func() string { return value }}
}

// Overwrite puts the stand-in into shown wherever text, which is as long, has the key. It reports whether it did.
func (s Secret) Overwrite(shown []byte, text string) bool {
	at := 0
	pieces := strings.Split(text, s.value())
	for _, piece := range pieces[:len(pieces)-1] {
		at += len(piece)
		at += copy(shown[at:], s.StandIn)
	}
	return at > 0
}

// A Store holds one sandbox's secrets, in memory alone. The zero value is ready, and any goroutine may use it.
type Store struct {
	mu      sync.RWMutex
	secrets Set
}

// Put adds a secret, or gives one a new value for the requests that follow.
func (s *Store) Put(secret Secret) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.secrets = slices.DeleteFunc(slices.Clone(s.secrets), func(old Secret) bool { return old.Name == secret.Name })
	s.secrets = append(s.secrets, secret)
	// One key may hold another, and must be replaced first.
	slices.SortStableFunc(s.secrets, func(a, b Secret) int { return len(b.StandIn) - len(a.StandIn) })
}

// All returns the secrets. The caller must not change the result.
func (s *Store) All() Set {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.secrets
}

// A Set is some secrets, such as those of one host.
type Set []Secret

// Find returns the secret that has a name.
func (set Set) Find(name string) (Secret, bool) {
	if i := slices.IndexFunc(set, func(s Secret) bool { return s.Name == name }); i >= 0 {
		return set[i], true
	}
	return Secret{}, false
}

// Hide returns text with a stand-in for each key.
func (set Set) Hide(text string) string {
	for _, s := range set {
		text = strings.ReplaceAll(text, s.value(), s.StandIn)
	}
	return text
}

// HideAll is Hide for each of texts. It does not change them.
func (set Set) HideAll(texts []string) []string {
	if len(set) == 0 {
		return texts
	}
	hidden := slices.Clone(texts)
	for i, text := range hidden {
		hidden[i] = set.Hide(text)
	}
	return hidden
}

// HideInHeader applies Hide to each value.
func (set Set) HideInHeader(header http.Header) {
	for name, values := range header {
		header[name] = set.HideAll(values)
	}
}

// Reveal puts the keys in the place of their stand-ins in a request's header, and returns their names. echoes
// is what to hide in the answer: the set itself, and each Basic login as it is now encoded.
func (set Set) Reveal(header http.Header) (names []string, echoes Set) {
	reveal := func(text string) string {
		for _, s := range set {
			if !strings.Contains(text, s.StandIn) {
				continue
			}
			text = strings.ReplaceAll(text, s.StandIn, s.value())
			if !slices.Contains(names, s.Name) {
				names = append(names, s.Name)
			}
		}
		return text
	}
	echoes = slices.Clip(set)
	for _, values := range header {
		for i, value := range values {
			values[i] = reveal(value)
		}
	}
	for i, value := range header["Authorization"] {
		scheme, encoded, _ := strings.Cut(value, " ")
		login, err := base64.RawStdEncoding.DecodeString(strings.Trim(encoded, " ="))
		if !strings.EqualFold(scheme, "Basic") || err != nil {
			continue
		}
		if revealed := reveal(string(login)); revealed != string(login) {
			header["Authorization"][i] = scheme + " " + base64.StdEncoding.EncodeToString([]byte(revealed))
			encode := base64.RawStdEncoding.EncodeToString
			echoes = append(echoes, New("", encode([]byte(revealed)), encode(login)))
		}
	}
	slices.Sort(names)
	return names, echoes
}
