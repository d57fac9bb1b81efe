package claudecode

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/textfile"
)

// maxSettingsSize bounds the file that is read, in bytes.
const maxSettingsSize = 4 << 20

const byteOrderMark = "\ufeff"

// Settings are the text of a settings.json. An edit keeps every byte that it need not change.
type Settings struct {
	text []byte
	top  object
	// env is the zero value if the file has none.
	env object
}

// ReadSettings takes a missing or empty file for one without settings.
func ReadSettings(path string) (Settings, error) {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return parseSettings(nil)
	case err != nil:
		return Settings{}, err
	case !info.Mode().IsRegular():
		return Settings{}, errors.New("it is not a regular file")
	case info.Size() > maxSettingsSize:
		return Settings{}, fmt.Errorf("it is larger than the limit of %d MiB", maxSettingsSize>>20)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return Settings{}, err
	}
	return parseSettings(text)
}

func parseSettings(text []byte) (Settings, error) {
	content := bytes.TrimPrefix(text, []byte(byteOrderMark))
	if len(bytes.TrimSpace(content)) == 0 {
		text, content = []byte("{}\n"), []byte("{}\n")
	}
	// Claude Code passes over a file that is not strict JSON, and would then run its commands unconfined.
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(content, new(json.RawMessage))); ok {
		return Settings{}, fmt.Errorf("it is not valid JSON: %w", textfile.ExplainJSON(content, syntax))
	}
	s := Settings{text: text}
	var err error
	if s.top, err = parseObject(text, len(text)-len(content), "the file"); err != nil {
		return Settings{}, err
	}
	if env, found := s.top.find("env"); found {
		s.env, err = parseObject(text, env.value, "env")
	}
	return s, err
}

// Prefix returns the value that the settings give PrefixVariable, as JSON if that is no string.
func (s Settings) Prefix() string {
	m, found := s.env.find(PrefixVariable)
	if !found {
		return ""
	}
	var prefix string
	if json.Unmarshal(s.text[m.value:m.end], &prefix) != nil {
		return string(s.text[m.value:m.end])
	}
	return prefix
}

// HasOwnSandbox reports whether the settings turn Claude Code's own sandbox on.
func (s Settings) HasOwnSandbox() bool {
	m, found := s.top.find("sandbox")
	var sandbox map[string]any
	return found && json.Unmarshal(s.text[m.value:m.end], &sandbox) == nil && sandbox["enabled"] == true
}

// WithPrefix returns the text with PrefixVariable set to program.
func (s Settings) WithPrefix(program string) ([]byte, error) {
	// Claude Code takes what follows " -" for arguments.
	if !filepath.IsAbs(program) || strings.Contains(program, " -") || strings.ToValidUTF8(program, "") != program {
		return nil, fmt.Errorf("the path %q is none that Claude Code can call; install cordon elsewhere", program)
	}
	value, _ := json.Marshal(program) // A string always has a form.
	if m, found := s.env.find(PrefixVariable); found {
		return slices.Concat(s.text[:m.value], value, s.text[m.end:]), nil
	}
	entry := `"` + PrefixVariable + `": ` + string(value)
	newline, step := "\n", "  "
	if bytes.Contains(s.text, []byte("\r\n")) {
		newline = "\r\n"
	}
	if len(s.top.members) > 0 {
		if _, indent, hasLines := strings.Cut(s.top.gap(s.text), "\n"); hasLines {
			step = strings.TrimLeft(indent, "\r\n")
		} else {
			newline, step = "", ""
		}
	}
	inner, outer := newline+step+step, newline+step
	if _, found := s.top.find("env"); found {
		return s.env.add(s.text, entry, inner, outer), nil
	}
	return s.top.add(s.text, `"env": {`+inner+entry+outer+"}", outer, newline), nil
}

// WithoutPrefix returns the text without PrefixVariable, and without an env that held nothing else.
func (s Settings) WithoutPrefix() []byte {
	if _, found := s.env.find(PrefixVariable); found && len(s.env.members) == 1 {
		return s.top.remove(s.text, "env")
	}
	return s.env.remove(s.text, PrefixVariable)
}
