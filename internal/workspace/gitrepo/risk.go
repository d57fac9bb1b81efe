package gitrepo

import "slices"

// OnlySparse reports whether a config file holds just what `git sparse-checkout` writes.
func OnlySparse(path string) bool {
	settings := ReadConfig(path, "").Settings
	return len(settings) > 0 && hasOnly(settings, "core.sparsecheckout", "core.sparsecheckoutcone", "index.sparse")
}

func hasOnly(settings []Setting, keys ...string) bool {
	return !slices.ContainsFunc(settings, func(s Setting) bool { return !slices.Contains(keys, s.Key) })
}
