//go:build linux && engines

package engines

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
)

// The programs mostly sleep, so more of them run at once than there are cores.
const validationWidth = 4

// Any working rig passes these with runc, and none with a runtime that does nothing.
// Without them, a rig in which everything fails would show no difference, and pass.
var validationBasics = []string{"default", "create", "killsig", "state", "linux_ns_path"}

// TestValidation holds cordon to each program of the OCI validation suite that runc passes here.
func TestValidation(t *testing.T) {
	needRig(t)
	testhost.NeedPrograms(t, "pkg-config", "tar", "unshare")
	t.Parallel()
	suite, runc := validationSuite(buildSuite(t)), buildRunc(t)

	t.Run("controls", func(t *testing.T) {
		for _, program := range validationBasics {
			if got := suite.run(t, program, runc); !validated(got) {
				t.Errorf("runc fails %v", got)
			}
			if got := suite.run(t, program, "/bin/false"); validated(got) {
				t.Errorf("a runtime that does nothing passes %v", got)
			}
		}
	})

	programs, err := os.ReadDir(filepath.Join(string(suite), "programs"))
	must(t, err)
	var group sync.WaitGroup
	slots := make(chan struct{}, validationWidth)
	for _, program := range programs {
		slots <- struct{}{}
		group.Go(func() {
			defer func() { <-slots }()
			t.Run(program.Name(), func(t *testing.T) { suite.compare(t, program.Name(), runc) })
		})
	}
	group.Wait()
}

// A validationSuite is the directory that buildSuite returns.
type validationSuite string

// compare passes if cordon passes a program, and skips if the reference fails it too.
func (s validationSuite) compare(t *testing.T, program, reference string) {
	got := s.run(t, program, cordon)
	if validated(got) {
		return
	}
	// A program with a race of its own, such as pidfile, lets runc through now and then.
	for range 5 {
		if !validated(s.run(t, program, reference)) {
			t.Skipf("runc %s fails it too", runcVersion)
		}
	}
	t.Errorf("runc %s passes, but cordon fails %v", runcVersion, got)
}

// run gives each program a rig, as they share cgroup paths and leave mounts behind.
func (s validationSuite) run(t *testing.T, program, runtime string) result {
	t.Helper()
	return runInRig(t, string(s), []string{"RUNTIME=" + runtime}, "programs/"+program)
}

var (
	tapPass = regexp.MustCompile(`(?m)^ok `)
	tapFail = regexp.MustCompile(`(?m)^\s*not ok `)
)

// validated reads a program's TAP. Most exit 0 whatever happens, and those that
// test hooks report no test at all, but only a diagnostic if they fail.
func validated(r result) bool {
	return r.status == 0 && !tapFail.MatchString(r.stdout) &&
		(tapPass.MatchString(r.stdout) || !strings.Contains(r.stdout, `"error":`))
}
