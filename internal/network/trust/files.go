package trust

import (
	"crypto/sha1"
	"encoding/binary"
	"encoding/pem"
	"os"
	"strconv"

	"github.com/cordon-sandbox/cordon/internal/base/untrusted"
)

// The names of the Files.
const (
	// Bundle is in PEM.
	Bundle = "ca-bundle.pem"
	// JavaStore is in Java's JKS format.
	JavaStore = "ca-bundle.jks"
)

// A File holds only certificates, and so no secret.
type File struct{ Name, Content string }

// systemFiles are where systems keep their bundle.
var systemFiles = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
	"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/cert.pem",
}

// systemFile returns a list with the system's bundle, or an empty one.
func systemFile() []string {
	for _, path := range systemFiles {
		if _, err := os.Stat(path); err == nil {
			return []string{path}
		}
	}
	return nil
}

// readCertificates returns each certificate once. It leaves out all else, such as a key in the same file.
func readCertificates(paths []string) (certificates [][]byte) {
	read, seen := map[string]bool{}, map[string]bool{}
	for _, path := range paths {
		if read[path] {
			continue
		}
		read[path] = true
		text, _ := untrusted.Read(path) // A program that is told of a missing file trusts nothing from it either.
		for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
			if block.Type == "CERTIFICATE" && !seen[string(block.Bytes)] {
				seen[string(block.Bytes)] = true
				certificates = append(certificates, block.Bytes)
			}
		}
	}
	return certificates
}

func (a *Authority) files() []File {
	certificates := append([][]byte{a.certificate.Raw}, a.known...)
	var bundle []byte
	for _, der := range certificates {
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	return []File{{Name: Bundle, Content: string(bundle)}, {Name: JavaStore, Content: string(javaStore(certificates))}}
}

// javaStore encodes certificates as a JKS file, which every Java reads without a password.
func javaStore(certificates [][]byte) []byte {
	const magic, version, trustedEntry = 0xfeedfeed, 2, 2
	// The checksum starts with the usual password, in UTF-16, and a constant of the format.
	const salt = "\x00c\x00h\x00a\x00n\x00g\x00e\x00i\x00tMighty Aphrodite"
	var out []byte
	number := func(n uint32) { out = binary.BigEndian.AppendUint32(out, n) }
	text := func(s string) { out = append(binary.BigEndian.AppendUint16(out, uint16(len(s))), s...) }
	number(magic)
	number(version)
	number(uint32(len(certificates)))
	for i, der := range certificates {
		number(trustedEntry)
		text(strconv.Itoa(i))
		out = binary.BigEndian.AppendUint64(out, 0) // This is the entry's date.
		text("X.509")
		number(uint32(len(der)))
		out = append(out, der...)
	}
	sum := sha1.Sum(append([]byte(salt), out...))
	return append(out, sum[:]...)
}
