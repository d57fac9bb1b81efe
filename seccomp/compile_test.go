package seccomp

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	rspec "github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/net/bpf"
)

var allArchitectures = []Arch{AMD64, ARM64, ARM, I386}

// interpreter runs a program as the kernel would.
type interpreter struct {
	t  *testing.T
	vm *bpf.VM
}

func interpret(t *testing.T, profile *rspec.LinuxSeccomp, arch Arch) interpreter {
	t.Helper()
	program, err := Compile(profile, arch)
	if err != nil {
		t.Fatal(err)
	}
	return interpretProgram(t, program)
}

func interpretProgram(t *testing.T, program Program) interpreter {
	t.Helper()
	code, decoded := bpf.Disassemble(program)
	vm, err := bpf.NewVM(code)
	if !decoded || err != nil {
		t.Fatalf("not valid BPF: %v", err)
	}
	return interpreter{t, vm}
}

func (in interpreter) call(audit, nr uint32, args ...uint64) uint32 {
	in.t.Helper()
	// The VM loads words big-endian; the halves of an argument keep the kernel's order.
	data := make([]byte, offsetArgs+8*maxArgs)
	binary.BigEndian.PutUint32(data[offsetNumber:], nr)
	binary.BigEndian.PutUint32(data[offsetArch:], audit)
	for i, arg := range args {
		binary.BigEndian.PutUint32(data[offsetArgs+8*i:], uint32(arg))
		binary.BigEndian.PutUint32(data[offsetArgs+8*i+4:], uint32(arg>>32))
	}
	verdict, err := in.vm.Run(data)
	if err != nil {
		in.t.Fatal(err)
	}
	return uint32(verdict)
}

func TestEveryRuleHasAReasonAndTakesEffect(t *testing.T) {
	for _, arch := range allArchitectures {
		filter := interpret(t, Profile(arch, Options{NoNamespaces: &NoNamespaces{}}), arch)
		for _, r := range rulesFor(Options{NoNamespaces: &NoNamespaces{}}) {
			if r.why == "" {
				t.Errorf("%v has no reason", r.names)
			}
			args := make([]uint64, maxArgs)
			for _, condition := range r.when {
				args[condition.Index] = condition.ValueTwo
				if condition.Op == rspec.OpNotEqual {
					args[condition.Index] = 2
				}
			}
			for _, name := range r.names {
				nr, known := arch.number(name)
				if !known {
					t.Errorf("%s is no system call", name)
				}
				if nr == absent {
					continue
				}
				if got := filter.call(architectures[arch].audit, uint32(nr), args...); got != retErrno|uint32(r.errno) {
					t.Errorf("%s: %s gives %#x", arch, name, got)
				}
			}
		}
	}
}

// With a listener that keeps to Calls and RefusedCalls, a call fares as under the plain filter.
func TestTheListenersCallsAreThoseThatAreTrapped(t *testing.T) {
	traps := Traps{Denials: true, Writes: true}
	observedCalls, refusedCalls := traps.Calls(), traps.RefusedCalls()
	samples := []uint64{0, 1, 2, afVsock, tiocsti, cloneNewUser, setUID | oCreat, oTrunc, flagNewListener}
	everTrapped := map[string]bool{}
	for _, arch := range allArchitectures {
		audit := architectures[arch].audit
		for _, options := range []Options{{}, {NotRoot: true, Ptrace: true}, {NoNamespaces: &NoNamespaces{}}} {
			program, err := Listening(arch, Profile(arch, options), traps)
			if err != nil {
				t.Fatal(err)
			}
			plain := interpret(t, Profile(arch, options), arch)
			watching := interpretProgram(t, program)
			for nr, name := range arch.Names() {
				for _, arg := range samples {
					args := slices.Repeat([]uint64{arg}, maxArgs)
					want := plain.call(audit, uint32(nr), args...)
					got := watching.call(audit, uint32(nr), args...)
					if got == retNotify {
						everTrapped[name] = true
					}
					switch {
					case name == "seccomp" && arg&flagNewListener != 0:
						want = retErrno | ebusy
					case got == retNotify && slices.Contains(observedCalls, name):
						got = retAllow
					case got == retNotify && slices.Contains(refusedCalls, name):
						got = retErrno | eperm
					}
					if got != want {
						t.Errorf("%s: %s(%#x) gives %#x, want %#x", arch, name, arg, got, want)
					}
				}
			}
		}
	}
	declared := slices.Sorted(slices.Values(slices.Concat(observedCalls, refusedCalls)))
	if got := slices.Sorted(maps.Keys(everTrapped)); !slices.Equal(got, declared) {
		t.Errorf("the filters trap\n%v\nand the listener is told of\n%v", got, declared)
	}
}

func TestAllOtherCallsAreAllowed(t *testing.T) {
	for _, arch := range allArchitectures {
		filter := interpret(t, Profile(arch, Options{}), arch)
		for _, row := range syscalls {
			isDenied := slices.ContainsFunc(rulesFor(Options{}), func(r rule) bool {
				// The call has zeros for arguments, and that request of ptrace is refused.
				return (r.when == nil || row.name == "ptrace") && slices.Contains(r.names, row.name)
			})
			if isDenied || row.numbers[arch] == absent {
				continue
			}
			if got := filter.call(architectures[arch].audit, uint32(row.numbers[arch])); got != retAllow {
				t.Errorf("%s: %s gives %#x", arch, row.name, got)
			}
		}
	}
}

// The numbers here are the kernel's, and do not come from the generated table.
func TestKnownCalls(t *testing.T) {
	const refused = retErrno | eperm
	for _, host := range []struct {
		arch                                Arch
		audit, ptrace, clone, ioctl, socket uint32
	}{
		{AMD64, 0xc000003e, 101, 56, 16, 41},
		{ARM64, 0xc00000b7, 117, 220, 29, 198},
		{ARM, 0x40000028, 26, 120, 54, 281},
		{I386, 0x40000003, 26, 120, 54, 359},
	} {
		filter := interpret(t, Profile(host.arch, Options{}), host.arch)
		for name, c := range map[string]struct {
			nr   uint32
			args []uint64
			want uint32
		}{
			"ptrace":                 {host.ptrace, nil, refused},
			"PTRACE_POKEDATA":        {host.ptrace, []uint64{5}, refused},
			"PTRACE_SETREGS":         {host.ptrace, []uint64{13}, refused},
			"PTRACE_SYSCALL":         {host.ptrace, []uint64{24}, refused},
			"PTRACE_SETREGSET":       {host.ptrace, []uint64{0x4205}, refused},
			"PTRACE_ATTACH":          {host.ptrace, []uint64{16}, retAllow},
			"PTRACE_GETREGSET":       {host.ptrace, []uint64{0x4204}, retAllow},
			"fork":                   {host.clone, []uint64{0x01200011}, retAllow},
			"new user namespace":     {host.clone, []uint64{0x10000011}, refused},
			"clone3":                 {435, nil, retErrno | enosys},
			"TCGETS":                 {host.ioctl, []uint64{0, 0x5401}, retAllow},
			"TIOCSTI":                {host.ioctl, []uint64{0, 0x5412}, refused},
			"TIOCSTI with high bits": {host.ioctl, []uint64{0, 1<<32 | 0x5412}, refused},
			"TIOCLINUX":              {host.ioctl, []uint64{0, 0x541c}, refused},
			"Unix socket":            {host.socket, []uint64{1}, retAllow},
			"vsock with high bits":   {host.socket, []uint64{7<<32 | 40}, refused},
		} {
			if got := filter.call(host.audit, c.nr, c.args...); got != c.want {
				t.Errorf("%s: %s gives %#x, want %#x", host.arch, name, got, c.want)
			}
		}
	}
}

func TestForeignArchitecturesAreKilled(t *testing.T) {
	for _, arch := range allArchitectures {
		filter := interpret(t, Profile(arch, Options{}), arch)
		for _, other := range allArchitectures {
			if got := filter.call(architectures[other].audit, 3); (got == retKillProcess) != (other != arch) {
				t.Errorf("a call of %s on %s gives %#x", other, arch, got)
			}
		}
	}
	filter := interpret(t, Profile(AMD64, Options{}), AMD64)
	if got := filter.call(architectures[AMD64].audit, x32Bit|39); got != retKillProcess {
		t.Errorf("an x32 call gives %#x", got)
	}
	if got := filter.call(architectures[AMD64].audit, math.MaxUint32); got != retAllow {
		t.Errorf("a skipped call gives %#x", got)
	}
}

func TestOperatorsCompareAll64Bits(t *testing.T) {
	values := []uint64{0, 1, 2, 1<<32 - 1, 1 << 32, 1<<32 + 1, 2 << 32, 2<<32 + 1, math.MaxUint64}
	for op, holds := range map[rspec.LinuxSeccompOperator]func(arg, value uint64) bool{
		rspec.OpEqualTo:      func(a, v uint64) bool { return a == v },
		rspec.OpNotEqual:     func(a, v uint64) bool { return a != v },
		rspec.OpLessThan:     func(a, v uint64) bool { return a < v },
		rspec.OpLessEqual:    func(a, v uint64) bool { return a <= v },
		rspec.OpGreaterThan:  func(a, v uint64) bool { return a > v },
		rspec.OpGreaterEqual: func(a, v uint64) bool { return a >= v },
		rspec.OpMaskedEqual:  func(a, v uint64) bool { return a&v == v },
	} {
		for _, value := range values {
			filter := interpret(t, &rspec.LinuxSeccomp{DefaultAction: rspec.ActLog, Syscalls: []rspec.LinuxSyscall{
				{Names: []string{"read"}, Action: rspec.ActTrap, Args: []rspec.LinuxSeccompArg{
					{Index: 0, Op: rspec.OpEqualTo, Value: 7},
					{Index: 2, Op: op, Value: value, ValueTwo: value},
				}},
				{Names: []string{"read"}, Action: rspec.ActAllow},
			}}, AMD64)
			for _, arg := range values {
				for _, first := range []uint64{7, 8} {
					want := uint32(retAllow)
					if first == 7 && holds(arg, value) {
						want = retTrap
					}
					if got := filter.call(architectures[AMD64].audit, 0, first, 0, arg); got != want {
						t.Errorf("read(%d, _, %#x) under %s %#x gives %#x", first, arg, op, value, got)
					}
				}
			}
		}
	}
}

func TestABadProfileIsNamed(t *testing.T) {
	for want, rule := range map[string]rspec.LinuxSyscall{
		"no such system call": {Names: []string{"ptarce"}, Action: rspec.ActErrno},
		"SCMP_ACT_NOTIFY":     {Names: []string{"read"}, Action: rspec.ActNotify},
		"index 6": {
			Names:  []string{"read"},
			Action: rspec.ActErrno,
			Args:   []rspec.LinuxSeccompArg{{Index: 6, Op: rspec.OpEqualTo}},
		},
		"unknown operator": {
			Names:  []string{"read"},
			Action: rspec.ActErrno,
			Args:   []rspec.LinuxSeccompArg{{Op: "about"}},
		},
		"the kernel takes": {Names: slices.Repeat([]string{"read"}, 5000), Action: rspec.ActErrno},
	} {
		profile := &rspec.LinuxSeccomp{DefaultAction: rspec.ActAllow, Syscalls: []rspec.LinuxSyscall{rule}}
		_, err := Compile(profile, AMD64)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSocketsAndTruncationWithoutNamespaces(t *testing.T) {
	const socket, socketpair, openat, prlimit, cloexec = 41, 53, 257, 302, 0x80000
	old := NoNamespaces{}
	recent := NoNamespaces{LandlockTruncate: true, LandlockSockets: true}
	networked := NoNamespaces{HostNetwork: true}
	for name, c := range map[string]struct {
		sandbox NoNamespaces
		nr      uint32
		args    []uint64
		allowed bool
	}{
		"IPv4":                     {recent, socket, []uint64{2, 1}, false},
		"IPv6":                     {recent, socket, []uint64{10, 2}, false},
		"IPv4 on the host network": {networked, socket, []uint64{2, 1}, true},
		"routing netlink":          {old, socket, []uint64{16, 3, 0}, true},
		"user netlink":             {networked, socket, []uint64{16, 3, 2}, false},
		"Unix":                     {networked, socket, []uint64{1, 1}, false},
		"Unix with high bits":      {networked, socket, []uint64{1<<32 | 1, 1}, false},
		"Unix under Landlock":      {recent, socket, []uint64{1, 1}, true},
		"stream pair":              {old, socketpair, []uint64{1, 1 | cloexec}, true},
		"packet pair":              {old, socketpair, []uint64{1, 5 | cloexec}, true},
		"datagram pair":            {old, socketpair, []uint64{1, 2 | cloexec}, false},
		"raw pair":                 {old, socketpair, []uint64{1, 3}, false},
		"truncate to write":        {old, openat, []uint64{0, 0, 0o1101}, true},
		"truncate to read":         {old, openat, []uint64{0, 0, 0o1000}, false},
		"truncate for ioctl":       {old, openat, []uint64{0, 0, 0o1003}, false},
		"truncate under Landlock":  {recent, openat, []uint64{0, 0, 0o1000}, true},
		"own limit":                {old, prlimit, []uint64{0, 7, 0x1000}, true},
		"read another's limit":     {old, prlimit, []uint64{9, 7, 0, 0x1000}, true},
		"set another's limit":      {old, prlimit, []uint64{9, 7, 1 << 32}, false},
	} {
		filter := interpret(t, Profile(AMD64, Options{NotRoot: true, NoNamespaces: &c.sandbox}), AMD64)
		if got := filter.call(0xc000003e, c.nr, c.args...); (got == retAllow) != c.allowed {
			t.Errorf("%s gives %#x", name, got)
		}
	}
}
