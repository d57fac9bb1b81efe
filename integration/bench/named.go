//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/sandbox"
)

// namedArgument has this program measure named sandboxes, as their user.
const namedArgument = "named"

const (
	manySandboxes = 100
	// commandsPerRound makes 10,000 commands of the default 200 rounds.
	commandsPerRound = 50
	// rest outlasts the watch on the guards that each command renews.
	rest = 11 * time.Second
)

func named(b *bench) error {
	self, err := b.copyOfSelf()
	if err != nil {
		return err
	}
	cmd := b.command(self, "-cordon", b.cordon, "-rounds", strconv.Itoa(b.rounds), namedArgument)
	cmd.Stdout = os.Stdout
	return cmd.Run()
}

// runNamed runs in the workspace. The sandboxes end with it.
func runNamed(cordon string, rounds int) (err error) {
	b := &bench{cordon: cordon, rounds: rounds, home: os.Getenv("HOME")}
	b.top = filepath.Dir(b.home)
	b.workspace = filepath.Join(b.home, "project")
	var sandboxes []*sandbox.Sandbox
	defer func() {
		for _, sb := range sandboxes {
			err = errors.Join(err, sb.Close())
		}
	}()
	grow := func(count int) error {
		for len(sandboxes) < count {
			sb, err := sandbox.Open(context.Background(), sandbox.Options{Binary: cordon})
			if err != nil {
				return err
			}
			sandboxes = append(sandboxes, sb)
		}
		return nil
	}
	if err := grow(1); err != nil {
		return err
	}
	if err := b.measureNamed("a new sandbox", sandboxes); err != nil {
		return err
	}
	for range commandsPerRound * rounds {
		if err := sandboxes[0].Command("true").Run(); err != nil {
			return err
		}
	}
	err = b.measureNamed(fmt.Sprintf("that sandbox, after %d commands", commandsPerRound*rounds), sandboxes)
	if err != nil {
		return err
	}
	if err := b.measureIdle(sandboxes[0]); err != nil {
		return err
	}
	if err := grow(min(manySandboxes, rounds)); err != nil {
		return err
	}
	return b.measureNamed(fmt.Sprintf("%d sandboxes in turn", len(sandboxes)), sandboxes)
}

func (b *bench) measureNamed(where string, sandboxes []*sandbox.Sandbox) error {
	peer, err := b.bubblewrap("true")
	if err != nil {
		return err
	}
	turn := func() func() *sandbox.Sandbox {
		count := 0
		return func() *sandbox.Sandbox {
			count++
			return sandboxes[count%len(sandboxes)]
		}
	}
	byName, byAPI := turn(), turn()
	// The first command of each applies the restrictions.
	for _, sb := range sandboxes {
		if err := sb.Command("true").Run(); err != nil {
			return err
		}
	}
	err = b.race("`true` in "+where, b.rounds, peer,
		contender{name: "cordon in",
			command: func() (*exec.Cmd, error) { return b.command(b.cordon, "in", byName().Name, "--", "true"), nil }},
		contender{name: "package sandbox", call: func() error { return byAPI().Command("true").Run() }},
		b.plain("no sandbox", "true"))
	if err != nil {
		return err
	}
	used, err := b.usageOf(sandboxes...)
	fmt.Printf("%.1f MiB of proportional memory for each sandbox\n\n", used.proportional/1024/float64(len(sandboxes)))
	return err
}

func (b *bench) measureIdle(sb *sandbox.Sandbox) error {
	const span = 5 * time.Second
	time.Sleep(rest)
	before, beforeErr := b.usageOf(sb)
	time.Sleep(span)
	after, err := b.usageOf(sb)
	fmt.Printf("At rest: %v of processor time in %v, and %.1f MiB\n\n", after.processor-before.processor, span,
		after.proportional/1024)
	return errors.Join(beforeErr, err)
}

func (b *bench) usageOf(sandboxes ...*sandbox.Sandbox) (used usage, err error) {
	output, err := b.command(b.cordon, "status", "--json").Output()
	var up []control.SandboxInfo
	if err = errors.Join(err, json.Unmarshal(output, &up)); err != nil {
		return used, err
	}
	for _, info := range up {
		if slices.ContainsFunc(sandboxes, func(sb *sandbox.Sandbox) bool { return sb.Name == info.Name }) {
			err = errors.Join(err, used.addTree(info.PID, true))
		}
	}
	return used, err
}

// processorTime sums that of a process's threads, to the nanosecond.
func processorTime(pid int) (total time.Duration, err error) {
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, thread := range threads {
		text, _ := os.ReadFile(thread) // it may have ended
		field, _, _ := strings.Cut(string(text), " ")
		nanoseconds, _ := strconv.ParseInt(field, 10, 64)
		total += time.Duration(nanoseconds)
	}
	return total, err
}
