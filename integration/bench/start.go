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
	contenders := []contender{
		peer, b.plain("cordon", b.cordon, "--", "true"),
		b.plain("cordon --backend landlock", b.cordon, "--backend", "landlock", "--quiet", "--", "true"),
	}
	const title = "Starting `true`, unprivileged"
	if b.peers == "" {
		return b.race(title+" (-peers adds Codex and srt)", b.rounds, contenders...)
	}
	agents, err := b.agentSandboxes()
	if err != nil {
		return err
	}
	medians, err := b.medians(title, b.rounds, append(contenders, agents...)...)
	if err != nil {
		return err
	}
	cordon, codex := medians[1], medians[len(contenders)]
	fmt.Printf("cordon takes %.2f× the time of Codex's own binary\n", float64(cordon)/float64(codex))
	return nil
}

// agentSandboxes returns Codex's binary, Codex behind its launcher in Node, and srt.
func (b *bench) agentSandboxes() ([]contender, error) {
	// The user may be unable to reach the checkout.
	modules := filepath.Join(b.top, "node_modules")
	if output, err := exec.Command("sh", "-c", `cp -al "$0" "$1" 2>/dev/null || { rm -rf "$1"; cp -a "$0" "$1"; }`,
		filepath.Join(b.peers, "node_modules"), modules).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, output)
	}
	binaries, _ := filepath.Glob(modules + "/@openai/codex-linux-*/vendor/*/bin/codex") // the pattern is well-formed
	if len(binaries) == 0 {
		return nil, fmt.Errorf("no binary of Codex's in %s", b.peers)
	}
	const settings = `{"network": {"allowedDomains": [], "deniedDomains": []}, ` +
		`"filesystem": {"denyRead": ["~/.ssh"], "allowWrite": ["."], "denyWrite": []}}`
	codex := []string{"sandbox", "-c", "sandbox_mode=workspace-write", "--", "true"}
	return []contender{
		b.plain("codex sandbox", append(binaries[:1:1], codex...)...),
		b.plain("the same, through npm's link", append([]string{modules + "/.bin/codex"}, codex...)...),
		b.plain("srt", modules+"/.bin/srt", "--", "true"),
	}, b.shell(b.home, "mkdir -p .codex; echo '"+settings+"' >.srt-settings.json")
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
