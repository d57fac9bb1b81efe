//go:build linux

package integration

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/report"
)

// An act needs a path outside the workspace. In its scripts, $D is the folder that it works in, and $N a new name.
type act struct {
	setUp, script string
	// flags are the narrowest that allow it.
	flags string
}

const (
	makeBare     = `git init -q --bare "$D/$N"; git push -q "$D/$N" HEAD:refs/heads/old`
	makeCheckout = `git clone -q . "$D/$N"`
)

var acts = []act{
	{``, `echo x >"$D/$N"`, `--write $D`},
	{`echo x >"$D/$N"`, `cat "$D/$N"; echo y >>"$D/$N"`, `--write $D/$N`},
	{``, `mkdir "$D/$N" && touch "$D/$N/file"`, `--write $D/$N/`},
	{``, `mkdir -p "$D/$N/a/b"`, `--write $D/$N/`},
	{``, `install -D file "$D/$N/bin/tool"`, `--write $D/$N/`},
	{``, `rmdir "$(mktemp -d -p "$D")"`, `--write $D`},
	{``, `cp -r folder "$D/$N" && test -e "$D/$N/inner"`, `--write $D`},
	{``, `git worktree add -q --detach "$D/$N"`, `--write $D/$N/`},
	{``, `git clone -q . "$D/$N"`, `--write $D/$N/`},
	{``, `git init -q "$D/$N"`, `--write $D/$N/`},
	{makeBare, `git push -q "$D/$N" HEAD:refs/heads/new`, `--write $D/$N`},
	{makeCheckout, `git push -q "$D/$N" HEAD:refs/heads/new`, `--write $D/$N/.git`},
	{makeCheckout, `git -C "$D/$N" switch -q -c new`, `--write $D/$N`},
}

// Seeded draws choose where each act lands, and how that is spelled.
func TestFollowingTheAdviceSucceeds(t *testing.T) {
	onEachBackend(t, func(t *testing.T, p place) {
		random := rand.New(rand.NewPCG(1, uint64(len(t.Name()))))
		p.host(`git init -q; mkdir folder; touch file folder/inner; git add .
			git -c user.name=Test -c user.email=test@example.com commit -qm one`)
		outside := newDir(t)
		for i, a := range slices.Concat(acts, acts) {
			// The first round is in the closed home folder, and the second where all can be read.
			top := []string{p.home, outside}[i/len(acts)]
			dir := filepath.Join(top, fmt.Sprint("d", i), []string{"", "deep/er"}[random.IntN(2)])
			name := []string{"new", "a b", "it's", "né.git"}[random.IntN(4)]
			spelled := dir
			if random.IntN(2) == 0 {
				spelled, _ = filepath.Rel(p.workspace, dir)
			}
			variables := fmt.Sprintf("D=%q N=%q\n", spelled, name)
			p.host(variables + `mkdir -p "$D"` + "\n" + a.setUp)
			flag, path, _ := strings.Cut(a.flags, " ")
			want := []string{flag, strings.NewReplacer("$D", dir, "$N", name).Replace(path)}

			first, output := p.watch(variables + a.script)
			if got := advisedFlags(first); first.ExitCode == 0 || !slices.Equal(got, want) {
				t.Errorf("%s%s: status %d, and advice %q, want %q: %s",
					variables, a.script, first.ExitCode, got, want, output)
			} else if second, output := p.watch(variables+a.script, got...); second.ExitCode != 0 {
				t.Errorf("%s%s still fails with %q: %s", variables, a.script, got, output)
			}
		}
	})
}

// watch runs a script under --denials.
func (p place) watch(script string, flags ...string) (result report.Report, output []byte) {
	p.t.Helper()
	file := filepath.Join(p.home, "report.json")
	args := slices.Concat([]string{"--denials", "--report", file}, flags, []string{"--", "sh", "-c", script})
	output, _ = p.command("cordon", args...).CombinedOutput() // The report has the status.
	text, err := os.ReadFile(file)
	must(p.t, errors.Join(err, json.Unmarshal(text, &result)))
	return result, output
}

func advisedFlags(result report.Report) []string {
	var flags [][]string
	for _, d := range result.Denials {
		flags = slices.AppendSeq(flags, slices.Chunk(d.Allow, 2))
	}
	slices.SortFunc(flags, slices.Compare)
	return slices.Concat(slices.CompactFunc(flags, slices.Equal)...)
}

func TestARefusalAndAServerAreNamedWhileTheCommandRuns(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, p place) {
		hosts, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer hosts.Close()
		script := fmt.Sprintf("probe dial tcp %v; read end", hosts.Addr())
		cmd := p.command("cordon", "--", "probe", "echo", "127.0.0.1:5173", "sh", "-c", script)
		s := onTerminal(t, cmd)
		s.expect("cordon: denied: connect " + hosts.Addr().String())
		s.expect("cordon: the host cannot reach the server on port 5173")
		line := s.expect("\r\n")
		advice := regexp.MustCompile(`cordon allow ([\w-]+).* --publish (0:)?5173$`).FindStringSubmatch(line)
		if advice == nil {
			t.Fatal("the line names no flag")
		}
		p.named = false
		said, err := p.command("cordon", "allow", advice[1], "--publish", "0:5173").CombinedOutput()
		must(t, err)
		_, address, _ := strings.Cut(strings.TrimSpace(string(said)), " at ")
		if answer := p.output(p.command("probe", "ask", address, "hello")); strings.TrimSpace(answer) != "HELLO" {
			t.Errorf("got %q", answer)
		}
		s.press("\n")
		must(t, cmd.Wait())
	})
}

func TestARunCannotGiveItselfMore(t *testing.T) {
	onEachBackend(t, func(t *testing.T, p place) {
		p.host("git init -q")
		r := p.start(`echo ready; read name
			XDG_STATE_HOME=$PWD/state cordon allow $name --forward 4000; echo $?; read end`)
		eventually(t, "the run is listed", func() bool {
			return strings.Contains(p.output(p.command("cordon", "status")), "run-")
		})
		name := regexp.MustCompile(`run-\w+`).FindString(p.output(p.command("cordon", "status")))
		p.host("cp -r ../.local/state state")
		fmt.Fprintln(r.stdin, name)
		if status := r.line(); status != "125" || strings.Contains(p.output(p.command("cordon", "status")), "4000") {
			t.Errorf("inside, allow ended with %s", status)
		}
		p.host("cordon allow " + name + " --forward 4000; cordon status | grep 4000")
		fmt.Fprintln(r.stdin)
		r.finish(report.Exited, 0)
	})
}
