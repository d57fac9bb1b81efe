package container

import (
	"slices"
	"testing"
)

func TestSwapMapsEveryIDOnce(t *testing.T) {
	for _, owner := range []uint32{0, 1, 1000} {
		for id, want := range map[uint32]uint32{owner: 0, 0: owner, 5: 5, 70000: 70000} {
			var got []uint32
			for _, m := range swap(owner, 0) {
				if id >= m.ContainerID && id-m.ContainerID < m.Size {
					got = append(got, m.HostID+id-m.ContainerID)
				}
			}
			if !slices.Equal(got, []uint32{want}) {
				t.Errorf("owner %d: %d maps to %v", owner, id, got)
			}
		}
	}
}
