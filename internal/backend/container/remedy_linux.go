//go:build cgo

package container

import (
	"fmt"
	"os"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/protocol"
)

// blockers are the settings by which a host refuses user namespaces.
var blockers = []struct {
	sysctl, blocking, allowing string
}{
	{"user.max_user_namespaces", "0", "15000"},
	{"kernel.unprivileged_userns_clone", "0", "1"},
	{"kernel.apparmor_restrict_unprivileged_userns", "1", "0"},
}

// withRemedy adds what to change to a refusal of namespaces.
func withRemedy(err error) error {
	if protocol.CauseOf(err) != protocol.CauseNamespaces {
		return err
	}
	return fmt.Errorf("this host refuses the namespaces that a sandbox needs (%w); %s", err, remedy())
}

func remedy() string {
	for _, b := range blockers {
		value, err := os.ReadFile("/proc/sys/" + strings.ReplaceAll(b.sysctl, ".", "/"))
		if err == nil && strings.TrimSpace(string(value)) == b.blocking {
			return fmt.Sprintf("allow them with `sudo sysctl %s=%s`", b.sysctl, b.allowing)
		}
	}
	return "run cordon outside the enclosing sandbox, or start its container with " +
		"`--security-opt seccomp=unconfined --security-opt systempaths=unconfined`"
}
