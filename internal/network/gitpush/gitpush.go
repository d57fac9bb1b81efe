// Package gitpush reads which references a push changes, and words its refusal, as gitprotocol-pack(5) has them.
package gitpush

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

const (
	// maxHead bounds what precedes the pack. It is room for thousands of references.
	maxHead = 1 << 20
	// maxPacket is the protocol's limit, and smallPacket that of its older side band.
	maxPacket, smallPacket = 65520, 1000
	lengthSize             = 4
	flushPacket            = "0000"
)

// ResultType is the content type of the answer to a push.
const ResultType = "application/x-git-receive-pack-result"

// An Update changes one reference.
type Update struct {
	Reference string
	Deletes   bool
}

// A Push is the start of a request to git-receive-pack.
type Push struct {
	// Updates is empty in the probe that precedes a large push.
	Updates []Update
	// Head holds the bytes that were read.
	Head         []byte
	capabilities []string
}

var errMalformed = errors.New("its list of references is malformed")

// Read reads a push up to its pack, and not a byte beyond. It refuses all that it does not know.
func Read(body io.Reader) (Push, error) {
	var head bytes.Buffer
	body = io.TeeReader(body, &head)
	var p Push
	for head.Len() < maxHead {
		line, isFlush, err := readPacket(body)
		if isFlush {
			p.Head = head.Bytes()
			return p, nil
		}
		if err == nil {
			err = p.add(strings.TrimSuffix(line, "\n"))
		}
		if err != nil {
			return Push{}, err
		}
	}
	return Push{}, fmt.Errorf("its list of references is longer than %d bytes", maxHead)
}

func readPacket(body io.Reader) (line string, isFlush bool, err error) {
	digits := make([]byte, lengthSize)
	if _, err := io.ReadFull(body, digits); err != nil {
		return "", false, errMalformed
	}
	if string(digits) == flushPacket {
		return "", true, nil
	}
	length, err := strconv.ParseUint(string(digits), 16, 16)
	if err != nil || length <= lengthSize || length > maxPacket {
		return "", false, errMalformed
	}
	data := make([]byte, length-lengthSize)
	if _, err := io.ReadFull(body, data); err != nil {
		return "", false, errMalformed
	}
	return string(data), false, nil
}

func (p *Push) add(line string) error {
	command, capabilities, hasCapabilities := strings.Cut(line, "\x00")
	words := strings.Split(command, " ")
	switch {
	case command == "push-cert":
		return errors.New("it is signed, and cordon does not read such a push; pass --no-signed")
	case len(words) == 2 && words[0] == "shallow" && isObjectID(words[1]) && !hasCapabilities:
		return nil
	case len(words) != 3 || !isObjectID(words[0]) || !isObjectID(words[1]) || len(words[0]) != len(words[1]):
		return errMalformed
	case words[2] == "", strings.Contains(line, "\n"), hasCapabilities && len(p.Updates) > 0:
		return errMalformed
	}
	if hasCapabilities {
		p.capabilities = strings.Fields(capabilities)
	}
	p.Updates = append(p.Updates, Update{Reference: words[2], Deletes: strings.Trim(words[1], "0") == ""})
	return nil
}

func isObjectID(word string) bool {
	return (len(word) == 40 || len(word) == 64) && strings.Trim(word, "0123456789abcdef") == ""
}

// Refusal returns the answer by which git shows a reason for each of Updates, or nil if the client asked for none.
func (p Push) Refusal(reasons []string) []byte {
	has := func(capability string) bool { return slices.Contains(p.capabilities, capability) }
	if !has("report-status") && !has("report-status-v2") {
		return nil
	}
	status := appendPacket(nil, "unpack ok\n")
	for i, update := range p.Updates {
		line := "ng " + update.Reference + " " + reasons[i]
		status = appendPacket(status, line[:min(len(line), maxPacket-lengthSize-1)]+"\n")
	}
	status = append(status, flushPacket...)
	if !has("side-band-64k") && !has("side-band") {
		return status
	}
	var banded []byte
	for part := range slices.Chunk(status, smallPacket-lengthSize-1) {
		banded = appendPacket(banded, "\x01"+string(part))
	}
	return append(banded, flushPacket...)
}

func appendPacket(out []byte, line string) []byte {
	return fmt.Appendf(out, "%04x%s", lengthSize+len(line), line)
}
