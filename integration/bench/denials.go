//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// denials times whole runs, with the watcher and without.
func denials(b *bench) error {
	dir := filepath.Join(b.home, "denials")
	var source strings.Builder
	for header := range strings.FieldsSeq("stdio stdlib string unistd pthread signal math sys/socket sys/stat") {
		fmt.Fprintf(&source, "#include <%s.h>\n", header)
	}
	for i := range 20 {
		fmt.Fprintf(&source, "static double f%d(double x) { for (int i = 0; i < x; i++) x += sin(x) * %[1]d; "+
			"return printf(\"%%f\", x); }\n", i)
		fmt.Fprintf(&source, "__attribute__((used)) static double (*p%d)(double) = f%[1]d;\n", i)
	}
	if err := b.shell(b.home, "mkdir denials"); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, "part.c"), []byte(source.String()), 0o644); err != nil {
		return err
	}
	for _, work := range []struct{ title, script string }{
		{"Compiling eight C files", "for i in 1 2 3 4 5 6 7 8; do cc -O2 -fPIC -c part.c -o /tmp/$i.o; done; " +
			"cc -shared /tmp/*.o -o /tmp/all.so"},
		{"cp -r of /usr/include", "cp -r /usr/include /tmp/copy"},
	} {
		run := func(name string, flags ...string) contender {
			return contender{name: name, command: func() (*exec.Cmd, error) {
				args := slices.Concat([]string{b.cordon, "-C", dir}, flags, []string{"--", "sh", "-ec", work.script})
				return b.command(args...), nil
			}}
		}
		if err := b.race(work.title, max(b.rounds/10, 1), run("unwatched"), run("--denials", "--denials")); err != nil {
			return err
		}
	}
	return nil
}
