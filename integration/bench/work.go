//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// work times real jobs inside each Linux backend and outside. Each job times itself, so start-up is left out.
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
		cp ../../main.go .; ../bin/go build; sleep 1; git status -s
		cd ..; for dir in src/go/* src/net/*/ src/text/* src/encoding/*/ src/internal/[a-g]*/; do
			name=p$(echo $dir | tr -dc a-z0-9); printf '{"name": "%s", "version": "1.0.0"}' $name >$dir/package.json
			tar czf app/$name.tgz -C $dir/.. $(basename $dir); rm $dir/package.json
		done; cd app; echo '{}' >package.json; npm install $NPM ./*.tgz`
	const program = `package main; import ("fmt"; "net/http"); var stamp string
		func main() { fmt.Println(http.ListenAndServe(stamp, nil)) }`
	if err := os.WriteFile(filepath.Join(b.home, "main.go"), []byte(program), 0o644); err != nil {
		return err
	}
	if err := b.shell(dir, npmFlags+setUp); err != nil {
		return err
	}
	for _, job := range []job{
		{title: "git status of Go's source tree", script: "git status -s", share: 1},
		{
			title: "Building a changed Go program, with the host's cache",
			script: `echo "package main // $(date +%N)" >changed.go
				../bin/go build -ldflags "-X main.stamp=$(date +%N)"`,
			share: 5,
		},
		{title: "npm ci of local packages", script: npmFlags + "npm ci $NPM", share: 20},
		{title: "cp -r of Go's net package", script: "cp -r ../src/net copy", after: "rm -r copy", share: 5},
	} {
		if err := b.insideAndOutside(filepath.Join(dir, "app"), job); err != nil {
			return err
		}
	}
	return nil
}

const npmFlags = "NPM='--offline --no-audit --no-fund --no-update-notifier --silent'; "

// A job is a script to time, and one to run after it. It gets one in share of the rounds.
type job struct {
	title, script, after string
	share                int
}

func (b *bench) insideAndOutside(dir string, j job) error {
	script := "began=$(date +%s%N); " + j.script + "; echo $(($(date +%s%N) - began)); " + j.after
	in := func(name string, launcher ...string) contender {
		return contender{name: name, measure: func() (time.Duration, error) {
			cmd := b.command(append(launcher, "sh", "-ec", script)...)
			cmd.Dir = dir
			output, err := cmd.Output()
			if err != nil {
				return 0, err
			}
			return time.ParseDuration(strings.TrimSpace(string(output)) + "ns")
		}}
	}
	return b.race(j.title, max(b.rounds/j.share, 1), in("outside"), in("container", b.cordon, "--"),
		in("landlock", b.cordon, "--backend", "landlock", "--"),
		in("landlock, with a hidden file", b.cordon, "--backend", "landlock", "--deny", "go.work", "--"))
}
