package sockets

import (
	"encoding/binary"
	"math"
	"net/netip"
	"slices"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// A socket's filter sees a packet from its TCP or UDP header on, and returns how many bytes to keep.
const (
	// ipHeader is SKF_NET_OFF, the offset at which a filter finds the IP header.
	ipHeader = 1<<32 - 0x100000

	sealSize = 8
)

var keep, drop = bpf.RetConstant{Val: math.MaxUint32}, bpf.RetConstant{Val: 0}

// admitOnly returns a TCP filter that drops every request for a connection but those from these sources.
func admitOnly(sources []netip.AddrPort) []bpf.Instruction {
	const flagsOffset, syn, ack = 13, 0x02, 0x10
	code := []bpf.Instruction{
		bpf.LoadAbsolute{Off: flagsOffset, Size: 1},
		bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: syn | ack},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: syn, SkipTrue: 1},
		keep,
	}
	for _, source := range sources {
		version, offset := uint32(4), uint32(12)
		if source.Addr().Is6() {
			version, offset = 6, 8
		}
		// Each test is put before those that are there, and skips them if it fails.
		tests := []bpf.Instruction{keep}
		require := func(value uint32, load ...bpf.Instruction) {
			skip := bpf.JumpIf{Cond: bpf.JumpEqual, Val: value, SkipFalse: uint8(len(tests))}
			tests = slices.Concat(load, []bpf.Instruction{skip}, tests)
		}
		for word := range slices.Chunk(source.Addr().AsSlice(), 4) {
			require(binary.BigEndian.Uint32(word), bpf.LoadAbsolute{Off: ipHeader + offset, Size: 4})
			offset += 4
		}
		require(version, bpf.LoadAbsolute{Off: ipHeader, Size: 1}, bpf.ALUOpConstant{Op: bpf.ALUOpShiftRight, Val: 4})
		require(uint32(source.Port()), bpf.LoadAbsolute{Off: 0, Size: 2})
		code = append(code, tests...)
	}
	return append(code, drop)
}

// requireSeal returns a UDP filter that keeps only a datagram that ends in seal, and cuts that off.
func requireSeal(seal [sealSize]byte) []bpf.Instruction {
	const udpHeaderSize = 8
	return []bpf.Instruction{
		bpf.LoadExtension{Num: bpf.ExtLen},
		bpf.JumpIf{Cond: bpf.JumpGreaterOrEqual, Val: udpHeaderSize + sealSize, SkipFalse: 8},
		bpf.ALUOpConstant{Op: bpf.ALUOpSub, Val: sealSize},
		bpf.TAX{},
		bpf.LoadIndirect{Off: 0, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: binary.BigEndian.Uint32(seal[:]), SkipFalse: 4},
		bpf.LoadIndirect{Off: 4, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: binary.BigEndian.Uint32(seal[4:]), SkipFalse: 2},
		bpf.TXA{},
		bpf.RetA{},
		drop,
	}
}

func attach(fd int, code []bpf.Instruction) error {
	raw, err := bpf.Assemble(code)
	if err != nil {
		return err
	}
	filter := make([]unix.SockFilter, len(raw))
	for i, in := range raw {
		filter[i] = unix.SockFilter{Code: in.Op, Jt: in.Jt, Jf: in.Jf, K: in.K}
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	return unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &program)
}
