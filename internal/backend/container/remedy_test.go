package container

import (
	"os"
	"strings"
	"testing"
)

func TestTheRemedyFitsTheHost(t *testing.T) {
	const apparmor = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"
	for want, files := range map[string]map[string]string{
		"user.max_user_namespaces=": {"/proc/sys/user/max_user_namespaces": "0"},
		"kernel.unprivileged_userns_clone=": {
			"/proc/sys/kernel/unprivileged_userns_clone": "0", "/proc/sys/user/max_user_namespaces": "100",
		},
		"--apparmor-profile":                {apparmor: "1"},
		"--security-opt seccomp=unconfined": {"/.dockerenv": "", apparmor: "1"},
		"outside the sandbox": {
			"/.dockerenv": "", "/proc/self/environ": "A=1\x00CORDON_SANDBOX=container\x00",
		},
		"wsl --set-version":  {"/proc/sys/kernel/osrelease": "4.4.0-19041-Microsoft"},
		"RestrictNamespaces": {"/proc/self/status": "Seccomp:\t2\n"},
		"CONFIG_USER_NS":     {apparmor: "0", "/proc/sys/kernel/osrelease": "5.15.90.1-microsoft-standard-WSL2"},
	} {
		got := namespacesRemedy(os.ErrPermission, func(path string) (string, bool) {
			text, exists := files[path]
			return text, exists
		})
		if !strings.Contains(got, want) {
			t.Errorf("%v: got %q, want %q", files, got, want)
		}
	}
}
