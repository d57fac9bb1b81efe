package defaults

import (
	"slices"
	"testing"
)

func TestEveryPathHasAReason(t *testing.T) {
	entries := slices.Concat(Settings, ToolchainSettings, InheritedSettings, PrefixSettings, Toolchains, ClosedDirs,
		ProjectGuards, ProjectGuardPatterns, HomeGuards, NotCached, PrivateDirs, PrivateVariables,
		windows.PrivateVariables, NeededPaths)
	for _, store := range slices.Concat(CredentialStores, RootStores, macOS.CredentialStores,
		windows.CredentialStores) {
		entries = append(entries, Entry{Path: store.Path, Reason: store.Reason})
	}
	for _, guard := range GitGuards {
		entries = append(entries, Entry{Path: guard.Path, Reason: guard.Reason})
	}
	for _, cache := range Caches {
		entries = append(entries, Entry{Path: cache.Path, Reason: cache.Reason})
	}
	for _, entry := range entries {
		if entry.Path == "" || entry.Reason == "" {
			t.Errorf("%+v is incomplete", entry)
		}
	}
}
