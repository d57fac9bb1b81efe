package orphans

import (
	"os/exec"
	"slices"
	"testing"
)

func TestAScanFindsTheChildrenThatTheKernelLists(t *testing.T) {
	began := Now()
	child := exec.CommandContext(t.Context(), "sleep", "1000")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = child.Wait() }) // The test's context has killed it.
	listed, scanned := openTable(), openTable().scanned()
	children := listed.children(listed.self)
	found := scanned.children(listed.self)
	if len(children) != 1 || listed.pid(children[0]) != child.Process.Pid || !slices.Equal(found, children) {
		t.Fatalf("listed %v and scanned %v, want %d", children, found, child.Process.Pid)
	}
	if started := readStat(children[0]).started; started < began || started > Now() {
		t.Errorf("it started at %d, not between %d and now", started, began)
	}
}
