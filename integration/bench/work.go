//go:build linux

package main

import (
	"errors"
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
	if err == nil && b.user != nil {
		err = exec.Command("chown", "-R", fmt.Sprintf("%d:%d", b.user.Uid, b.user.Gid), dir).Run()
	}
	const setUp = `chmod -R u+w .; git init -q; git add src test; git -c user.name=b -c user.email=b@example.com -c gc.auto=0 commit -qm all
		printf '/*\n' >.git/info/exclude; mkdir app; cd app; ../bin/go mod init app 2>/dev/null; cp ../../main.go .; ../bin/go build; sleep 1; git status -s`
	const program = `package main; import ("fmt"; "net/http"); func main() { fmt.Println(http.ListenAndServe(stamp, nil)) }; var stamp string`
	if err = errors.Join(err, os.WriteFile(filepath.Join(b.home, "main.go"), []byte(program), 0o644)); err == nil {
		err = b.shell(dir, setUp)
	}
	for _, job := range []struct {
		title, script string
		rounds        int
	}{
		{"git status of Go's source tree", "git status -s", b.rounds},
		{"Building a changed Go program, with the host's cache", `echo "package main // $(date +%N)" >changed.go; ../bin/go build -ldflags "-X main.stamp=$(date +%N)"`, b.rounds / 5},
	} {
		if err == nil {
			err = b.insideAndOutside(job.title, filepath.Join(dir, "app"), job.script, max(job.rounds, 1))
		}
	}
	return err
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
		in("outside", "sh", "-ec", script), in("inside", b.cordon, "--", "sh", "-ec", script), in("cordon's start-up there", b.cordon, "--", "true"))
	if err == nil {
		fmt.Printf("beyond start-up, inside takes %.2f× the time outside\n", float64(medians[1]-medians[2])/float64(medians[0]))
	}
	return err
}
