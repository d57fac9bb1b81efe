//go:build linux && engines

package engines

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	docker "github.com/moby/profiles/seccomp"
)

// testCordonInside runs a sandbox in a container, under Podman's defaults and
// under Docker's seccomp profile.
func testCordonInside(t *testing.T) {
	profile := filepath.Join(t.TempDir(), "docker.json")
	must(t, os.WriteFile(profile, []byte(encode(t, docker.DefaultProfile())), 0o644))
	const script = `mkdir -p /root/.ssh && echo hush >/root/.ssh/key && cat /root/.ssh/key &&
		touch /etc/outside && mkdir -p /tmp /work/.git/hooks && chmod 1777 /tmp && cd /work &&
		echo NPM_TOKEN=hushhushhushhush1234 >.env && chown -R $1 /work &&
		HOME=/root cordon -- sh -c 'touch yes ${TMPDIR:-/tmp}/t /tmp/own /dev/shm/own && ! touch /etc/no &&
			! touch .git/hooks/pre-commit && ! chmod 777 /etc/outside && grep -q NPM_TOKEN .env && ! grep hush .env &&
			{ echo served | nc -l -p 3000 &
				until nc 127.0.0.1 3000 </dev/null | grep -q served; do sleep 0.1; done; } &&
			! cat ~/.ssh/key && echo in-$CORDON_SANDBOX' && test ! -e /tmp/own &&
		cordon doctor | grep -v -e has -e lacks`
	for name, c := range map[string]struct {
		options      []string
		owner, shows string
	}{
		"Podman":                 {nil, "0", "in-container"},
		"Podman, unmasked":       {[]string{"--security-opt", "unmask=ALL"}, "0", "in-container"},
		"Podman, another's work": {nil, "1000", "in-landlock"},
		"Docker":                 {[]string{"--security-opt", "seccomp=" + profile}, "0", "in-landlock"},
		"Docker, another's work": {[]string{"--security-opt", "seccomp=" + profile}, "1000", "in-landlock"},
	} {
		t.Run(name, func(t *testing.T) {
			container := newContainer(t)
			copyFile(t, cordon, filepath.Join(container.rootfs, "bin/cordon"))
			args := podman{}.runArgs(container, "sh", "-c", script, "sh", c.owner)
			try(t, slices.Insert(args, slices.Index(args, "--rootfs"), c.options...)...).want(t, 0, "hush\n"+c.shows,
				"Commands run in the")
		})
	}
}
