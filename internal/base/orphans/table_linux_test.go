package orphans

import (
	"os/exec"
	"slices"
	"testing"
)

func TestAScanFindsTheChildrenThatTheKernelLists(t *testing.T) {
	began, child := Now(), exec.CommandContext(t.Context(), "sleep", "1000")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = child.Wait() }) // the test's context has killed it
	listed, scanned := openTable(), openTable().scanned()
	children := listed.children(listed.self)
	if len(children) != 1 || listed.pid(children[0]) != child.Process.Pid || !slices.Equal(scanned.children(listed.self), children) {
		t.Fatalf("listed %v and scanned %v, want %d", children, scanned.children(listed.self), child.Process.Pid)
	}
	if started := readStat(children[0]).started; started < began || started > Now() {
		t.Errorf("it started at %d, not between %d and now", started, began)
	}
}
