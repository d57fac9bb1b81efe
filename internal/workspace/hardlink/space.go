package hardlink

import (
	"fmt"
	"os"
	"sync"
)

const (
	// Copies leave a twentieth of a disk free, or maxReserve if that is less.
	reserveShare = 20
	maxReserve   = 1 << 30
	blockSize    = 4096
	mebibyte     = 1 << 20
)

// A space keeps copies from filling a disk.
type space struct {
	files []File

	mu sync.Mutex
	// verdicts says, by device, whether all its files fit.
	verdicts map[uint64]error
}

func newSpace(files []File) *space { return &space{files: files, verdicts: map[uint64]error{}} }

// check fails if the content of original must not be written to file. The first call for a disk checks
// for all of that disk's files, so that none is copied in vain.
func (s *space) check(file *os.File, original info) error {
	s.mu.Lock()
	verdict, isKnown := s.verdicts[original.device]
	if !isKnown {
		verdict = checkFree(file, s.needed(original.device))
		s.verdicts[original.device] = verdict
	}
	s.mu.Unlock()
	if verdict != nil {
		return verdict
	}
	return checkFree(file, original.size)
}

func (s *space) needed(device uint64) (bytes int64) {
	for _, f := range s.files {
		info, err := lstat(f.Path)
		if err == nil && f.Device == device && info.identity == f.identity() {
			bytes += (info.size + blockSize - 1) / blockSize * blockSize
		}
	}
	return bytes
}

func checkFree(file *os.File, needed int64) error {
	free, total, err := diskSpace(file)
	if err != nil {
		return err
	}
	spare := max(free-min(total/reserveShare, maxReserve), 0)
	// A file system that has no fixed size reports none.
	if total == 0 || needed <= spare {
		return nil
	}
	return fmt.Errorf("the copies need %d MiB, and the disk can spare %d MiB",
		(needed+mebibyte-1)/mebibyte, spare/mebibyte)
}
