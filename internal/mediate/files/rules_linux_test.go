package files

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/seccomp"
)

// A trapped call without a handler would fail.
func TestEachTrappedCallHasAHandler(t *testing.T) {
	trapped := seccomp.Traps{Writes: true, Metadata: true, Reads: true}.Calls()
	for _, name := range trapped {
		if calls[name] == nil {
			t.Errorf("%s has no handler", name)
		}
	}
	for name := range calls {
		if !slices.Contains(trapped, name) {
			t.Errorf("%s is not trapped", name)
		}
	}
}

// A second hard link stands in for a name in another case.
func TestAPathIsRespelledOnlyIfItIsTheSameFile(t *testing.T) {
	dir := t.TempDir()
	guard, same, other := filepath.Join(dir, ".env"), filepath.Join(dir, ".ENV"), filepath.Join(dir, ".Env")
	testhost.Must(t, os.WriteFile(guard, nil, 0o600))
	testhost.Must(t, os.WriteFile(other, nil, 0o600))
	testhost.Must(t, os.Link(guard, same))
	r := newRules(&plan.Plan{Rules: plan.Rules{
		{Path: "/", Access: plan.Read}, {Path: dir, Access: plan.Write}, {Path: guard, Access: plan.Deny},
	}})
	if got := r.respell(same + "/x"); got != guard+"/x" || r.respell(other) != other {
		t.Errorf("got %s and %s", got, r.respell(other))
	}
}
