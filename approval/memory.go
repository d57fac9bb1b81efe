package approval

import (
	"fmt"
	"slices"
	"sync"
)

// memory holds what a person approved for always.
type memory struct {
	mu sync.Mutex
	// commands maps a call's key to the flags that it runs with.
	commands map[string][]string
	patches  []approvedPatch
}

type approvedPatch struct {
	files        map[string]bool
	asked, allow []string
}

func (c *call) key() string { return fmt.Sprintf("%q %q %q", c.Args, c.dir, c.asked) }

func (m *memory) remember(c *call) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if c.patch == nil {
		if m.commands == nil {
			m.commands = map[string][]string{}
		}
		m.commands[c.key()] = c.allow
		return
	}
	approved := approvedPatch{files: map[string]bool{}, asked: c.asked, allow: c.allow}
	for _, file := range c.files {
		approved.files[file] = true
	}
	m.patches = append(m.patches, approved)
}

func (m *memory) recall(c *call) (allow []string, remembered bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if c.patch == nil {
		allow, remembered = m.commands[c.key()]
		return allow, remembered
	}
	for _, approved := range slices.Backward(m.patches) {
		isNew := func(file string) bool { return !approved.files[file] }
		if slices.Equal(approved.asked, c.asked) && !slices.ContainsFunc(c.files, isNew) {
			return approved.allow, true
		}
	}
	return nil, false
}
