package seccomp

import (
	"fmt"
	"slices"
	"strings"

	rspec "github.com/opencontainers/runtime-spec/specs-go"
)

//go:generate go run ./internal/gensyscalls zsyscalls.go

// Arch is an architecture that a filter can be compiled for.
type Arch int

// The supported architectures are all little-endian.
const (
	AMD64 Arch = iota
	ARM64
	ARM
	I386
)

var architectures = [...]struct {
	goarch string
	oci    rspec.Arch
	audit  uint32 // This is AUDIT_ARCH_* of linux/audit.h.
	wide   bool   // Arguments have 64 bits.
}{
	AMD64: {"amd64", rspec.ArchX86_64, 0xc000003e, true},
	ARM64: {"arm64", rspec.ArchAARCH64, 0xc00000b7, true},
	ARM:   {"arm", rspec.ArchARM, 0x40000028, false},
	I386:  {"386", rspec.ArchX86, 0x40000003, false},
}

// ParseArch returns the Arch for a GOARCH value.
func ParseArch(goarch string) (Arch, error) {
	for arch, facts := range architectures {
		if facts.goarch == goarch {
			return Arch(arch), nil
		}
	}
	return 0, fmt.Errorf("no seccomp filter exists for %s; cordon supports amd64, arm64, arm and 386", goarch)
}

// String returns the GOARCH value.
func (a Arch) String() string { return architectures[a].goarch }

// absent marks a system call that an architecture lacks.
const absent = -1

type byArch [len(architectures)]int32

type syscallNumbers struct {
	name    string
	numbers byArch
}

// number reports known == false for a name that no architecture has.
func (a Arch) number(name string) (nr int32, known bool) {
	i, known := slices.BinarySearchFunc(syscalls[:], name, func(row syscallNumbers, name string) int {
		return strings.Compare(row.name, name)
	})
	if !known {
		return absent, false
	}
	return syscalls[i].numbers[a], true
}

// Names maps the architecture's numbers to its system calls.
func (a Arch) Names() map[int32]string {
	names := map[int32]string{}
	for _, row := range syscalls {
		names[row.numbers[a]] = row.name
	}
	delete(names, absent)
	return names
}
