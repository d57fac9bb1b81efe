package codexconfig

import (
	"fmt"
	"slices"
)

// liftedBy returns the settings of a config.toml that allow less than mode does. It reads
// statements, since a file that repeats a managed key cannot be decoded, and is rewritten all the same.
func liftedBy(mode Mode, text []byte) (lifted []string) {
	statements, _, _ := split(text) // A file that cannot be split is left as it is.
	var header []string
	values := map[string][]string{}
	for _, s := range statements {
		if isHeader(s.kind) {
			header = s.key
			continue
		}
		if len(header)+len(s.key) > len(networkPath) {
			continue
		}
		key := slices.Concat(header, s.key)
		if isManaged(key) {
			values[key[0]] = append(values[key[0]], s.value)
		}
		for _, member := range s.members {
			if len(key) > 0 && isManaged(slices.Concat(key, member.key)) {
				values[key[0]] = append(values[key[0]], member.value)
			}
		}
	}
	modes, network := values[modeKey], values[tableKey]
	isConfined := slices.Contains(modes, string(WorkspaceWrite))
	switch {
	case slices.Contains(modes, "read-only"):
		lifted = append(lifted, modeKey+` = "read-only"`)
	case isConfined && mode == FullAccess:
		lifted = append(lifted, fmt.Sprintf("%s = %q", modeKey, WorkspaceWrite))
	case isConfined && len(network) == 0:
		lifted = append(lifted, fmt.Sprintf("%s = %q without %s", modeKey, WorkspaceWrite, networkKey))
	}
	if slices.Contains(network, "false") {
		lifted = append(lifted, networkKey+" = false")
	}
	return lifted
}
