package view

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/runc/libcontainer/configs"

	"github.com/cordon-sandbox/cordon/specs"
)

func TestTheKernelsFileSystemsAreLeftToLibcontainer(t *testing.T) {
	config := &configs.Config{Mounts: []*configs.Mount{
		{Device: "proc", Destination: "/proc"},
		{Device: "bind", Destination: "/proc/sys"},
		{Device: "bind", Destination: "process/"},
		{Device: "tmpfs", Destination: "/denied", Data: "mode=111," + specs.OptionPlaceholder},
	}}
	layout := TakeLayout(config, specs.Extension{})
	var left, taken []string
	for _, m := range config.Mounts {
		left = append(left, m.Destination)
	}
	for _, m := range layout.mounts {
		taken = append(taken, m.Destination+":"+strings.Join(m.fsOptions, ","))
	}
	if want := []string{"/proc", "/proc/sys"}; !slices.Equal(left, want) {
		t.Errorf("left %v, want %v", left, want)
	}
	if want := []string{"/proc:", "/process:", "/denied:mode=111"}; !slices.Equal(taken, want) {
		t.Errorf("took %v, want %v", taken, want)
	}
	if got := layout.Placeholders(); !slices.Equal(got, []string{"/denied"}) {
		t.Errorf("the placeholders are %v", got)
	}
}

func TestARunningSandboxTakesNoWritableMount(t *testing.T) {
	err := new(View).Restrict(&configs.Mount{Device: "bind", Source: "/a", Destination: "/a"})
	if err == nil || !strings.Contains(err.Error(), "takes no grant") {
		t.Errorf("got %v", err)
	}
}

func TestAMountPointFollowsNoLinkAndIsNotMadeOnTheHost(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink(".", dir+"/link"); err != nil {
		t.Fatal(err)
	}
	root, err := os.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	v := &View{root: root}
	for _, c := range []struct {
		name  string
		where createScope
		want  error
	}{
		{"/link/new", anywhere, errSymlink},
		{"/new", inOwnMounts, os.ErrNotExist},
		{"/made/new", anywhere, nil},
	} {
		target, err := v.mountPoint(c.name, true, c.where)
		target.Close()
		_, statErr := os.Stat(dir + c.name)
		if !errors.Is(err, c.want) || (statErr == nil) != (c.want == nil) {
			t.Errorf("%s: got %v, and then %v", c.name, err, statErr)
		}
	}
}
