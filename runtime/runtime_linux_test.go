//go:build cgo

package runtime

import (
	"maps"
	"reflect"
	"strings"
	"testing"

	"github.com/opencontainers/cgroups"
	rspec "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/cordon-sandbox/cordon/specs"
)

func TestSubCgroups(t *testing.T) {
	for flags, want := range map[string]map[string]string{
		"a":                   {"": "a"},
		"cpu,pids:a memory:b": {"cpu": "a", "pids": "a", "memory": "b"},
		"a b":                 nil,
		"a cpu:b":             nil,
		"cpu:a cpu:b":         nil,
		":a":                  nil,
	} {
		got, err := parseSubCgroups(strings.Fields(flags))
		if !maps.Equal(got, want) || (err == nil) != (want != nil) {
			t.Errorf("%s: got %v, %v", flags, got, err)
		}
	}
}

func TestAnUpdateKeepsWhatItLeavesUnset(t *testing.T) {
	disk, otherDisk := cgroups.NewWeightDevice(8, 0, 10, 20), cgroups.NewWeightDevice(8, 16, 30, 40)
	got := cgroups.Resources{
		Memory: 1, MemorySwap: 2, MemoryReservation: 3, CpuQuota: 4, CpuPeriod: 5,
		BlkioWeightDevice: []*cgroups.WeightDevice{disk, otherDisk},
	}
	updateMemory(&got, rspec.LinuxMemory{Limit: new(int64(-1))})
	updateCPU(&got, rspec.LinuxCPU{Quota: new(int64(6))})
	updateBlockIO(&got, rspec.LinuxBlockIO{WeightDevice: []rspec.LinuxWeightDevice{
		{LinuxBlockIODevice: rspec.LinuxBlockIODevice{Major: 8}, Weight: new(uint16(50))},
	}})
	want := cgroups.Resources{
		Memory: -1, MemoryReservation: 3, CpuQuota: 6, CpuPeriod: 5,
		BlkioWeightDevice: []*cgroups.WeightDevice{otherDisk, cgroups.NewWeightDevice(8, 0, 50, 20)},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if disk.Weight != 10 {
		t.Error("the old value was changed, so a failed update could not be undone")
	}
}

func TestAConsoleSocketIsForADetachedTerminalAlone(t *testing.T) {
	for _, c := range []struct {
		terminal, detach bool
		socket           string
		valid            bool
	}{
		{terminal: true, detach: true, socket: "console", valid: true},
		{terminal: true, valid: true},
		{detach: true, valid: true},
		{terminal: true, detach: true},
		{terminal: true, socket: "console"},
		{detach: true, socket: "console"},
	} {
		process := &specs.Process{Process: rspec.Process{Terminal: c.terminal}}
		_, err := newLaunch(process, Attachment{Detach: c.detach, ConsoleSocket: c.socket}, nil)
		if (err == nil) != c.valid {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
