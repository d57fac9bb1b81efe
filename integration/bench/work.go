//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// work times real jobs inside and outside, and takes cordon's start-up off the former.
func work(b *bench) error {
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return err
	}
	// A copy, which the user can reach. Its 10,000 files of source are the large tree too.
	dir := filepath.Join(b.home, "toolchain")
	err = exec.Command("cp", "-rL", "--no-preserve=ownership", strings.TrimSpace(string(goroot)), dir).Run()
	if err != nil {
		return err
	}
	if b.user != nil {
		if err := exec.Command("chown", "-R", fmt.Sprintf("%d:%d", b.user.Uid, b.user.Gid), dir).Run(); err != nil {
			return err
		}
	}
	const setUp = `chmod -R u+w .; git init -q; git add src test
		git -c user.name=b -c user.email=b@example.com -c gc.auto=0 commit -qm all
		printf '/*\n' >.git/info/exclude; mkdir app; cd app; ../bin/go mod init app 2>/dev/null
		cp ../../main.go .; ../bin/go build; sleep 1; git status -s`
	const program = `package main; import ("fmt"; "net/http"); var stamp string
		func main() { fmt.Println(http.ListenAndServe(stamp, nil)) }`
	if err := os.WriteFile(filepath.Join(b.home, "main.go"), []byte(program), 0o644); err != nil {
		return err
	}
	if err := b.shell(dir, setUp); err != nil {
		return err
	}
	for _, job := range []struct {
		title, script string
		rounds        int
	}{
		{"git status of Go's source tree", "git status -s", b.rounds},
		{"Building a changed Go program, with the host's cache",
			`echo "package main // $(date +%N)" >changed.go; ../bin/go build -ldflags "-X main.stamp=$(date +%N)"`,
			b.rounds / 5},
	} {
		if err := b.insideAndOutside(job.title, filepath.Join(dir, "app"), job.script, max(job.rounds, 1)); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) insideAndOutside(title, dir, script string, rounds int) error {
	in := func(name string, args ...string) contender {
		return contender{name: name, command: func() (*exec.Cmd, error) {
			cmd := b.command(args...)
			cmd.Dir = dir
			return cmd, nil
		}}
	}
	medians, err := b.medians(title, rounds,
		in("outside", "sh", "-ec", script), in("inside", b.cordon, "--", "sh", "-ec", script),
		in("cordon's start-up there", b.cordon, "--", "true"))
	if err != nil {
		return err
	}
	outside, inside, startUp := medians[0], medians[1], medians[2]
	fmt.Printf("beyond start-up, inside takes %.2f× the time outside\n", float64(inside-startUp)/float64(outside))
	return nil
}
