//go:build linux

package main

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/cordon-sandbox/cordon/seccomp"
)

func start(b *bench) error {
	peer, err := b.bubblewrap("true")
	if err != nil {
		return err
	}
	return b.race("Starting `true`, unprivileged", b.rounds, peer, b.plain("cordon", b.cordon, "--", "true"),
		b.plain("cordon --backend landlock", b.cordon, "--backend", "landlock", "--quiet", "--", "true"))
}

// bubblewrap has cordon's namespaces, mounts and seccomp filter. It has no Landlock.
func (b *bench) bubblewrap(command ...string) (contender, error) {
	arch, err := seccomp.ParseArch(runtime.GOARCH)
	if err != nil {
		return contender{}, err
	}
	program, err := seccomp.Compile(seccomp.Profile(arch, seccomp.Options{NotRoot: true}), arch)
	if err != nil {
		return contender{}, err
	}
	encoded, err := binary.Append(nil, binary.NativeEndian, program)
	if err != nil {
		return contender{}, err
	}
	filter := filepath.Join(b.top, fmt.Sprintf("filter-%d.bpf", os.Geteuid()))
	args := strings.Fields("bwrap --unshare-all --new-session --die-with-parent --cap-drop ALL --seccomp 3 " +
		"--ro-bind / / --dev /dev --mqueue /dev/mqueue --proc /proc --tmpfs /tmp --tmpfs /var/tmp --tmpfs /dev/shm")
	args = append(append(args, "--bind", b.workspace, b.workspace, "--"), command...)
	return contender{name: "bubblewrap", command: func() (*exec.Cmd, error) {
		file, err := os.Open(filter)
		cmd := b.command(args...)
		cmd.ExtraFiles = []*os.File{file}
		return cmd, err
	}}, os.WriteFile(filter, encoded, 0o644)
}
