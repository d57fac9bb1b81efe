package backend

import (
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/landlock"
)

func TestALostExtraIsAnnounced(t *testing.T) {
	for _, c := range []struct {
		abi         landlock.ABI
		hostNetwork bool
		want        string
	}{
		{0, false, "Landlock, the second wall"},
		{1, false, "Landlock, the second wall"},
		{2, false, ""},
		{5, true, "abstract sockets"},
		{6, true, ""},
	} {
		unenforced, err := Check(plan.Container, &plan.Plan{LandlockABI: c.abi, HostNetwork: c.hostNetwork})
		got := strings.Join(unenforced, "\n")
		if err != nil || !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("ABI %d, host network %v: got %q, %v", c.abi, c.hostNetwork, got, err)
		}
	}
}

func TestALostCoreIsAnError(t *testing.T) {
	if _, err := Check("toothless", &plan.Plan{}); err == nil || !strings.Contains(err.Error(), "confining writes") {
		t.Errorf("got %v", err)
	}
}
