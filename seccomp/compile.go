package seccomp

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	rspec "github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/net/bpf"
)

// These come from linux/seccomp.h and linux/bpf_common.h.
const (
	offsetNumber = 0
	offsetArch   = 4
	offsetArgs   = 16

	retKillProcess = 0x80000000
	retKillThread  = 0x00000000
	retTrap        = 0x00030000
	retErrno       = 0x00050000
	retNotify      = 0x7fc00000
	retLog         = 0x7ffc0000
	retAllow       = 0x7fff0000

	x32Bit          = 0x40000000
	maxArgs         = 6
	maxErrno        = 4095
	maxInstructions = 4096
)

// Compile turns a profile into a filter for arch. The first rule that matches
// decides. A call of any other architecture, or of x32, kills the process,
// whatever the profile lists: its numbers mean other calls.
func Compile(profile *rspec.LinuxSeccomp, arch Arch) (Program, error) {
	notifies := func(r rspec.LinuxSyscall) bool { return r.Action == rspec.ActNotify }
	if profile.DefaultAction == rspec.ActNotify || slices.ContainsFunc(profile.Syscalls, notifies) {
		return nil, fmt.Errorf("action %q is not supported in a sandbox", rspec.ActNotify)
	}
	return compile(profile, arch)
}

func compile(profile *rspec.LinuxSeccomp, arch Arch) (Program, error) {
	code := []bpf.Instruction{
		load(offsetArch),
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: architectures[arch].audit, SkipTrue: 1},
		bpf.RetConstant{Val: retKillProcess},
		load(offsetNumber),
	}
	if arch == AMD64 {
		code = append(code,
			// -1 is no x32 call: a debugger sets it to skip a call.
			bpf.JumpIf{Cond: bpf.JumpEqual, Val: math.MaxUint32, SkipTrue: 2},
			bpf.JumpIf{Cond: bpf.JumpBitsSet, Val: x32Bit, SkipFalse: 1},
			bpf.RetConstant{Val: retKillProcess},
		)
	}
	bodies := map[uint32][]bpf.Instruction{}
	for _, rule := range profile.Syscalls {
		body, err := compileRule(rule, arch)
		if err != nil {
			return nil, fmt.Errorf("seccomp rule for %v: %w", rule.Names, err)
		}
		for _, name := range rule.Names {
			nr, known := arch.number(name)
			if !known {
				return nil, fmt.Errorf("seccomp rule for %q: no such system call", name)
			}
			if nr != absent {
				bodies[uint32(nr)] = append(bodies[uint32(nr)], body...)
			}
		}
	}
	fallback, err := verdict(profile.DefaultAction, profile.DefaultErrnoRet)
	if err != nil {
		return nil, fmt.Errorf("seccomp default action: %w", err)
	}
	code = append(code, search(slices.Sorted(maps.Keys(bodies)), bodies, fallback)...)
	if len(code) > maxInstructions {
		return nil, fmt.Errorf("the seccomp profile needs %d instructions, and the kernel takes %d",
			len(code), maxInstructions)
	}
	return bpf.Assemble(code)
}

// search returns a binary search for the call's number. As it loads a filter, the kernel
// runs it for every number, which a plain list would make slow.
func search(numbers []uint32, bodies map[uint32][]bpf.Instruction, fallback bpf.Instruction) (code []bpf.Instruction) {
	const few = 8
	if len(numbers) > few {
		half := len(numbers) / 2
		lower := search(numbers[:half], bodies, fallback)
		upper := search(numbers[half:], bodies, fallback)
		return append(onlyIf(bpf.JumpLessThan, numbers[half], lower), upper...)
	}
	for _, nr := range numbers {
		body := bodies[nr]
		if len(body) > 1 {
			// A rule with conditions overwrites the number's register, so no other number can be tried after it.
			body = append(body, fallback)
		}
		code = append(code, onlyIf(bpf.JumpEqual, nr, body)...)
	}
	return append(code, fallback)
}

// onlyIf skips body unless the number passes a test.
func onlyIf(cond bpf.JumpTest, value uint32, body []bpf.Instruction) []bpf.Instruction {
	if len(body) > math.MaxUint8 {
		// A conditional jump cannot go that far.
		test := bpf.JumpIf{Cond: cond, Val: value, SkipTrue: 1}
		return append([]bpf.Instruction{test, bpf.Jump{Skip: uint32(len(body))}}, body...)
	}
	return append([]bpf.Instruction{bpf.JumpIf{Cond: cond, Val: value, SkipFalse: uint8(len(body))}}, body...)
}

// compileRule returns the code that runs once the call's number has matched.
// It returns the rule's verdict, or falls through.
func compileRule(rule rspec.LinuxSyscall, arch Arch) ([]bpf.Instruction, error) {
	matched, err := verdict(rule.Action, rule.ErrnoRet)
	if err != nil {
		return nil, err
	}
	body := []bpf.Instruction{matched}
	if len(rule.Args) == 0 {
		return body, nil
	}
	if len(rule.Args) > maxArgs {
		return nil, fmt.Errorf("more than %d conditions", maxArgs)
	}
	// The code is built back to front, so that each test knows how far a miss must jump.
	for _, arg := range rule.Args {
		test, err := compileTest(arg, architectures[arch].wide, uint8(len(body)))
		if err != nil {
			return nil, err
		}
		body = append(test, body...)
	}
	return body, nil
}

// compileTest returns code that falls through when the condition holds, and
// else skips miss instructions beyond its own end. BPF has 32-bit registers, so
// the high halves are compared first.
func compileTest(arg rspec.LinuxSeccompArg, wide bool, miss uint8) ([]bpf.Instruction, error) {
	if arg.Index >= maxArgs {
		return nil, fmt.Errorf("argument index %d is not below %d", arg.Index, maxArgs)
	}
	low := load(offsetArgs + 8*uint32(arg.Index))
	high := load(offsetArgs + 8*uint32(arg.Index) + 4)
	if !wide {
		high = bpf.LoadConstant{Dst: bpf.RegA}
	}
	if arg.Op == rspec.OpMaskedEqual {
		code := []bpf.Instruction{
			high,
			bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: uint32(arg.Value >> 32)},
			bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(arg.ValueTwo >> 32), SkipFalse: miss + 3},
			low,
			bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: uint32(arg.Value)},
			bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(arg.ValueTwo), SkipFalse: miss},
		}
		if (arg.Value|arg.ValueTwo)>>32 == 0 {
			return code[3:], nil // The high half always passes.
		}
		return code, nil
	}
	var cond bpf.JumpTest
	ifAbove, ifBelow := miss, miss // Unequal high halves lead to these.
	switch arg.Op {
	case rspec.OpEqualTo:
		cond = bpf.JumpEqual
	case rspec.OpNotEqual:
		cond, ifAbove, ifBelow = bpf.JumpNotEqual, 0, 0
	case rspec.OpGreaterThan:
		cond, ifAbove = bpf.JumpGreaterThan, 0
	case rspec.OpGreaterEqual:
		cond, ifAbove = bpf.JumpGreaterOrEqual, 0
	case rspec.OpLessThan:
		cond, ifBelow = bpf.JumpLessThan, 0
	case rspec.OpLessEqual:
		cond, ifBelow = bpf.JumpLessOrEqual, 0
	default:
		return nil, fmt.Errorf("unknown operator %q", arg.Op)
	}
	return []bpf.Instruction{
		high,
		bpf.JumpIf{Cond: bpf.JumpGreaterThan, Val: uint32(arg.Value >> 32), SkipTrue: ifAbove + 3},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(arg.Value >> 32), SkipFalse: ifBelow + 2},
		low,
		bpf.JumpIf{Cond: cond, Val: uint32(arg.Value), SkipFalse: miss},
	}, nil
}

func load(offset uint32) bpf.Instruction {
	return bpf.LoadAbsolute{Off: offset, Size: 4}
}

func verdict(action rspec.LinuxSeccompAction, errno *uint) (bpf.Instruction, error) {
	switch action {
	case rspec.ActAllow:
		return bpf.RetConstant{Val: retAllow}, nil
	case rspec.ActNotify:
		return bpf.RetConstant{Val: retNotify}, nil
	case rspec.ActLog:
		return bpf.RetConstant{Val: retLog}, nil
	case rspec.ActTrap:
		return bpf.RetConstant{Val: retTrap}, nil
	case rspec.ActKill, rspec.ActKillThread:
		return bpf.RetConstant{Val: retKillThread}, nil
	case rspec.ActKillProcess:
		return bpf.RetConstant{Val: retKillProcess}, nil
	case rspec.ActErrno:
		if errno == nil {
			return bpf.RetConstant{Val: retErrno | eperm}, nil
		}
		if *errno > maxErrno {
			return nil, errors.New("errnoRet is above 4095")
		}
		return bpf.RetConstant{Val: retErrno | uint32(*errno)}, nil
	default:
		return nil, fmt.Errorf("action %q is not supported in a sandbox", action)
	}
}
