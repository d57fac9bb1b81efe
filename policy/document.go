package policy

import (
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// The keys that a file has besides those of a Policy.
const (
	keySchema    = "$schema"
	keyVersion   = "version"
	keyWorkspace = "workspace"
)

// choicesBeforeProfile are the keys that take effect before a profile is read.
var choicesBeforeProfile = []string{"agent", "approval", "backend", "preset"}

func decodeFile(root *node, in scope) (document, error) {
	// The version comes first, since a newer format explains any key that is unknown.
	if err := checkVersion(root.byKey[keyVersion]); err != nil {
		return document{}, err
	}
	var file document
	for _, m := range root.members {
		var err error
		switch {
		case m.key == keyVersion:
		case m.key == keySchema:
			if m.value.kind != kindString {
				err = mismatch(m.value, keySchema, "a string")
			}
		case m.key == keyWorkspace && m.value.kind != kindTable:
			err = faultAt(m.offset, "unknown key workspace; did you mean files.workspace?")
		case m.key == keyWorkspace && in != userFile:
			err = faultAt(m.offset,
				`[workspace."…"] sections belong in your own file, $XDG_CONFIG_HOME/cordon/policy.toml`)
		case m.key == keyWorkspace:
			file.Workspaces, err = decodeSections(m.value)
		case m.key == keyProgram && in == profileFile:
			err = in.decodeTable(m.value, reflect.ValueOf(&file.program).Elem(), keyProgram)
		case in == profileFile && slices.Contains(choicesBeforeProfile, m.key):
			err = faultAt(m.offset, "a profile cannot set %s; put that in your policy", m.key)
		default:
			err = in.decodeMember(m, reflect.ValueOf(&file.Policy).Elem(), "")
		}
		if err != nil {
			return document{}, err
		}
	}
	return file, nil
}

func checkVersion(n *node) error {
	if n == nil {
		return nil
	}
	switch version, err := strconv.Atoi(decimal(n)); {
	case err != nil || version < 1:
		return faultAt(n.offset, "version must be %d", FormatVersion)
	case version > FormatVersion:
		return faultAt(n.offset, "version %d is newer than this cordon, which reads version %d; upgrade cordon",
			version, FormatVersion)
	}
	return nil
}

func decodeSections(table *node) (map[string]Policy, error) {
	sections := make(map[string]Policy, len(table.members))
	for _, m := range table.members {
		if err := checkPath(m.key); err != nil {
			return nil, faultAt(m.offset, "workspace: %v", err)
		}
		if !anchored(m.key) {
			return nil, faultAt(m.offset, `the path of the section %s must be absolute or start with ~/, `+
				`as in [workspace."~/src/app"]`, showKey(m.key))
		}
		if m.value.kind != kindTable {
			return nil, mismatch(m.value, "the section "+showKey(m.key), "a table")
		}
		var p Policy
		if err := workspaceSection.decodeTable(m.value, reflect.ValueOf(&p).Elem(), ""); err != nil {
			return nil, err
		}
		if p.Files.Workspace != "" {
			offset := m.value.byKey["files"].byKey[keyWorkspace].offset
			return nil, faultAt(offset, "a section cannot set files.workspace, since the workspace chooses the section")
		}
		sections[m.key] = p
	}
	return sections, nil
}

// anchored reports whether a path means the same from every directory.
func anchored(path string) bool {
	slashed := filepath.ToSlash(path)
	return path == "~" || strings.HasPrefix(slashed, "~/") || strings.HasPrefix(slashed, "/") || filepath.IsAbs(path)
}
