package tcptable

import (
	"net"
	"slices"
	"testing"
)

func TestBothTablesListAListenerUntilItCloses(t *testing.T) {
	for _, address := range []string{"127.0.0.2:0", "[::1]:0"} {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			t.Skipf("this host lacks %s: %v", address, err)
		}
		at := listener.Addr().(*net.TCPAddr).AddrPort()
		for _, want := range []bool{true, false} {
			if own, inProc := Own(), InProc("/proc/self/net"); slices.Contains(own, at) != want ||
				slices.Contains(inProc, at) != want {
				t.Errorf("%v is to be listed: %v; got %v and %v", at, want, own, inProc)
			}
			listener.Close()
		}
	}
}
