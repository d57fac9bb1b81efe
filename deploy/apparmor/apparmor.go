// Package apparmor holds the AppArmor profile that cordon ships.
package apparmor

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

//go:embed cordon
var profile string

const installedPattern = "/usr/{,local/}bin/cordon"

// Profile returns the profile for the binary at a real, absolute path.
func Profile(binary string) (string, error) {
	if slices.Contains([]string{"/usr/bin/cordon", "/usr/local/bin/cordon"}, binary) {
		return profile, nil
	}
	isSyntax := func(r rune) bool {
		return strings.ContainsRune(`"\*?[]{}^@,#`, r) || !unicode.IsPrint(r) || r == unicode.ReplacementChar
	}
	if strings.ContainsFunc(binary, isSyntax) {
		return "", fmt.Errorf("AppArmor would read %q as a pattern; install cordon in /usr/local/bin", binary)
	}
	return strings.Replace(profile, installedPattern, binary, 1), nil
}
