//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// largeTree returns a repository of 200,000 files, which it makes the first time.
func (b *bench) largeTree() (string, error) {
	large := filepath.Join(b.home, "large")
	if _, err := os.Stat(large); err == nil {
		return large, nil
	}
	return large, errors.Join(b.shell(b.home, "git init -q large"), fill(large, []int{20, 10, 10}, 100))
}

// tree starts sandboxes in a workspace of 200,000 files. They are read-only, since restore points have their own
// benchmark.
func tree(b *bench) error {
	large, err := b.largeTree()
	if err != nil {
		return err
	}
	in := func(name, dir string, flags ...string) contender {
		launcher := []string{b.cordon, "--quiet", "--preset", "read-only", "-C", dir}
		return b.plain(name, slices.Concat(launcher, flags, []string{"--", "true"})...)
	}
	err = b.race("The search for a project's keys", b.rounds,
		in("an empty workspace", b.workspace), in("200,000 files", large))
	if err != nil {
		return err
	}
	var globs []string
	const patterns = `.env* *.pem *.key *.p12 *.pfx *.jks id_rsa* id_ed25519* *.tfstate *.tfvars secrets.*
		credentials.json .netrc *.kdbx *.ovpn`
	for pattern := range strings.FieldsSeq(patterns) {
		globs = append(globs, "--deny", "**/"+pattern)
	}
	fmt.Println()
	return b.race("Globs over 200,000 files", max(b.rounds/5, 1),
		in("one glob", large, globs[:2]...), in("fifteen globs", large, globs...))
}

// fill makes directories as wide as widths at each level, with files in the deepest.
func fill(dir string, widths []int, files int) error {
	if len(widths) == 0 {
		first := filepath.Join(dir, "file0.go")
		if err := os.WriteFile(first, nil, 0o644); err != nil {
			return err
		}
		// A hard link costs a walk the same as a file.
		for i := 1; i < files; i++ {
			if err := os.Link(first, filepath.Join(dir, fmt.Sprintf("file%d.go", i))); err != nil {
				return err
			}
		}
		return nil
	}
	for i := range widths[0] {
		sub := filepath.Join(dir, fmt.Sprintf("dir%d", i))
		if err := errors.Join(os.Mkdir(sub, 0o755), fill(sub, widths[1:], files)); err != nil {
			return err
		}
	}
	return nil
}
