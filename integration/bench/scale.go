//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// An input is one that users can make as large as they like: a head, so many items, and a tail.
type input struct {
	name             string
	large            int
	head, item, tail string
	// script takes cordon as $0, and the input's file as $1.
	script string
}

// In an item, @ stands for its number.
var inputs = []input{
	{"denied files", 200, "files.deny = [", `"many/@",`, "]", `exec $0 --policy $1 -- true`},
	{"globs", 100, "files.deny = [", `"**/*.x@",`, "]", `exec $0 --policy $1 -- true`},
	{"allowed hosts", 1000, "net.allow_hosts = [", `"h@.example.com",`, "]", `exec $0 --policy $1 -- true`},
	{"tables in Codex's config", 1000, "", "[projects.'/src/@']\ntrust_level = 'trusted'\n", "",
		`exec $0 codex-config --file $1 >/dev/null`},
	{"variables in a request", 1000, `{"command": "true", "env": {`, `"V@": "a value",`, `"A": ""}}`,
		`exec $0 prepare <$1 >/dev/null`},
	{
		"mounts for bwrap", 200, "", "--ro-bind\x00many/@\x00/tmp/@\x00", "",
		`exec ../bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp --args 8 true 8<$1`,
	},
	{"lines in a patch", 10000, "*** Begin Patch\n*** Add File: new\n", "+line @\n", "*** End Patch\n",
		`rm -f new; exec ../apply_patch <$1 >/dev/null`},
}

// scale runs each input empty, large, and ten times as large.
func scale(b *bench) error {
	dir := filepath.Join(b.home, "scale")
	err := b.shell(b.home, fmt.Sprintf("ln -s %s bwrap; ln -s %[1]s apply_patch; mkdir -p scale/many; cd scale/many; "+
		"seq 0 2000 | xargs touch; seq 50 | sed s/^/d/ | xargs mkdir", b.cordon))
	if err != nil {
		return err
	}
	fmt.Printf("Growth with the input: median time, and the pages that all processes touch\n")
	for _, in := range inputs {
		fmt.Printf("%-26s", in.name)
		for _, count := range []int{1, in.large, 10 * in.large} {
			elapsed, touched, err := b.feed(in, count, dir)
			if err != nil {
				return fmt.Errorf("%d %s: %w", count, in.name, err)
			}
			fmt.Printf(" %7d: %4.0f ms %3d MiB", count, elapsed.Seconds()*1000, touched>>20)
		}
		fmt.Println()
	}
	return nil
}

func (b *bench) feed(in input, count int, dir string) (median time.Duration, touched int, err error) {
	var text strings.Builder
	for i := range count {
		text.WriteString(strings.ReplaceAll(in.item, "@", fmt.Sprint(i)))
	}
	file := filepath.Join(b.home, "input")
	var times []time.Duration
	for range max(b.rounds/20, 1) {
		if err := os.WriteFile(file, []byte(in.head+text.String()+in.tail), 0o644); err != nil {
			return 0, 0, err
		}
		if err := b.giveToUser(file); err != nil {
			return 0, 0, err
		}
		cmd := b.command("sh", "-c", in.script, b.cordon, file)
		cmd.Dir = dir
		began := time.Now()
		if err := cmd.Run(); err != nil {
			return 0, 0, err
		}
		times = append(times, time.Since(began))
		touched = int(cmd.ProcessState.SysUsage().(*syscall.Rusage).Minflt) * os.Getpagesize()
	}
	slices.Sort(times)
	return times[len(times)/2], touched, nil
}
