package container

import (
	"fmt"
	"os"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/plan/env"
	"github.com/cordon-sandbox/cordon/report"
)

const unmaskRemedy = "start the container with `--security-opt systempaths=unconfined` (Docker) " +
	"or `--security-opt unmask=ALL` (Podman)"

// withRemedy says what to change, if err is a refusal by the host.
func withRemedy(err error) error {
	switch private.CauseOf(err) {
	case private.CauseNamespaces:
		return &backend.Unavailable{Refused: "namespaces", Err: err, Remedy: namespacesRemedy(err, readFile)}
	case private.CauseProc, private.CauseSys:
		return &backend.Unavailable{Refused: "a fresh /proc or /sys", Err: err, Remedy: unmaskRemedy}
	case private.CauseIDMap:
		return &backend.Unavailable{
			Refused: "an idmapped mount of another user's folder",
			Err:     err,
			Remedy:  "run cordon as that user, or give it to root with chown",
		}
	case private.CauseUnenforceable:
		return report.WithCode(report.CodeUnenforceable, err)
	default:
		return err
	}
}

func readFile(path string) (string, bool) {
	text, err := os.ReadFile(path)
	return strings.TrimSpace(string(text)), err == nil
}

// namespacesRemedy looks for what refuses namespaces on this host.
func namespacesRemedy(refusal error, read func(path string) (text string, exists bool)) string {
	has := func(path, part string) bool {
		text, exists := read(path)
		return exists && strings.Contains(text, part)
	}
	is := func(sysctl, value string) bool {
		text, _ := read("/proc/sys/" + strings.ReplaceAll(sysctl, ".", "/"))
		return text == value
	}
	allow := func(sysctl, value string) string {
		return fmt.Sprintf("allow them with `sudo sysctl %s=%s`, and keep that in /etc/sysctl.d", sysctl, value)
	}
	switch {
	case has("/proc/self/environ", env.SandboxVariable+"="):
		return "run cordon outside the sandbox that it is in"
	case is("user.max_user_namespaces", "0"):
		return allow("user.max_user_namespaces", "15000")
	case strings.Contains(strings.ToLower(refusal.Error()), "no space left"):
		return "a limit on their number is reached; " +
			"raise the user.max_*_namespaces sysctls, or leave the enclosing sandbox"
	case has("/.dockerenv", ""), has("/run/.containerenv", ""), has("/proc/self/environ", "KUBERNETES_SERVICE_HOST="):
		return "start the container with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined`, " +
			"or the pod with Unconfined profiles, which weakens that container's own walls"
	case is("kernel.unprivileged_userns_clone", "0"):
		return allow("kernel.unprivileged_userns_clone", "1")
	case is("kernel.apparmor_restrict_unprivileged_userns", "1"):
		return "allow them to cordon alone with `cordon doctor --apparmor-profile | " +
			"sudo tee /etc/apparmor.d/cordon && sudo apparmor_parser -r /etc/apparmor.d/cordon`"
	case has("/proc/sys/kernel/osrelease", "-Microsoft"):
		return "WSL 1 has none; convert it with `wsl --set-version NAME 2`"
	case has("/proc/self/status", "Seccomp:\t2"):
		return "a seccomp filter binds cordon: lift its container's with `--security-opt seccomp=unconfined`, " +
			"or its service's RestrictNamespaces= and SystemCallFilter="
	default:
		return "it needs Linux 5.12 or later with CONFIG_USER_NS, and cannot work in a chroot"
	}
}
