package nonamespace

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/landlock"
)

// A kernel enforces an older ABI's ruleset as that ABI's kernel did. No guest has ABI 1.
func TestTheRulesHoldAtEveryABI(t *testing.T) {
	if landlock.KernelABI() == 0 {
		t.Skip("this kernel lacks Landlock")
	}
	for abi := landlock.ABI(1); abi <= landlock.KernelABI(); abi++ {
		top, err := filepath.EvalSymlinks(t.TempDir())
		testhost.Must(t, err)
		at := func(name string) string { return filepath.Join(top, name) }
		testhost.Must(t, os.MkdirAll(at("work/sub"), 0o755))
		testhost.Must(t, os.WriteFile(at("key"), nil, 0o644))
		testhost.Must(t, os.WriteFile(at("note"), nil, 0o644))
		rules := ruleset(&plan.Plan{LandlockABI: abi, Rules: plan.Rules{
			{Path: "/", Access: plan.Read}, {Path: at("key"), Access: plan.Deny},
			{Path: at("work"), Access: plan.Write},
		}})
		done := make(chan struct{})
		go func() {
			defer close(done)
			runtime.LockOSThread() // The thread ends with the goroutine.
			err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
			_, restrictErr := rules.RestrictThread()
			_, noteErr := os.ReadFile(at("note"))
			if err = errors.Join(err, restrictErr, noteErr, os.WriteFile(at("work/new"), nil, 0o644)); err != nil {
				t.Errorf("ABI %d: %v", abi, err)
			}
			_, keyErr := os.ReadFile(at("key"))
			writeErr := os.WriteFile(at("note"), nil, 0o644)
			renameErr := os.Rename(at("work/new"), at("work/sub/new"))
			if !errors.Is(keyErr, unix.EACCES) || !errors.Is(writeErr, unix.EACCES) ||
				errors.Is(renameErr, unix.EXDEV) != (abi < landlock.ABIRefer) {
				t.Errorf("ABI %d: got %v, %v and %v", abi, keyErr, writeErr, renameErr)
			}
		}()
		<-done
	}
}

// The main thread would not end with its goroutine.
func init() { runtime.LockOSThread() }
