package undo

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

const (
	formatVersion = 1
	// largeFile is the size from which a file is worth a reflink, and is not read into memory.
	largeFile = 64 << 10
)

// A Store is the directory of all restore points.
type Store string

// StoreIn returns the Store of a state directory.
func StoreIn(dir state.Dir) Store { return Store(dir.Undo()) }

func (s Store) path(names ...string) string { return filepath.Join(string(s), filepath.Join(names...)) }

// lock locks the file "lock" in dir, and makes both if need be.
func lock(dir string, mode state.LockMode) (*os.File, error) {
	file, err := state.LockFile(filepath.Join(dir, "lock"), mode)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return state.LockFile(filepath.Join(dir, "lock"), mode)
}

// writeFile replaces a file in one step. write fills the new one.
func writeFile(path string, write func(*os.File) error) error {
	file, err := createIn(filepath.Dir(path))
	if err != nil {
		return err
	}
	err = errors.Join(write(file), file.Close())
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		os.RemoveAll(file.Name())
	}
	return err
}

func writeBytes(path string, data []byte) error {
	return writeFile(path, func(file *os.File) error {
		_, err := file.Write(data)
		return err
	})
}

// incoming starts the name of a file that is being written.
const incoming = "new-"

// createIn makes a new file in dir, and dir if need be.
func createIn(dir string) (*os.File, error) {
	name := filepath.Join(dir, incoming+rand.Text()[:12])
	const flags = os.O_RDWR | os.O_CREATE | os.O_EXCL
	file, err := os.OpenFile(name, flags, 0o600)
	if errors.Is(err, fs.ErrNotExist) && os.MkdirAll(dir, 0o700) == nil {
		return os.OpenFile(name, flags, 0o600)
	}
	return file, err
}

func (s Store) object(hash tree.Hash) string {
	name := hash.String()
	return s.path("objects", name[:2], name[2:])
}

// has goes by the size too, since a loss of power may leave a new file empty.
func (s Store) has(hash tree.Hash, size int64) bool {
	info, err := os.Stat(s.object(hash))
	return err == nil && info.Size() == size
}

// add stores a file's content unless it is there, and returns the hash and the size of what it has read.
func (s Store) add(source *os.File, size int64) (tree.Hash, int64, error) {
	if size >= largeFile {
		return s.addLarge(source)
	}
	// If the file grows meanwhile, its stamp changes and the next scan reads it again.
	content, err := io.ReadAll(io.LimitReader(source, size))
	if err != nil {
		return tree.Hash{}, 0, err
	}
	hash, err := s.addBytes(content)
	return hash, int64(len(content)), err
}

func (s Store) addBytes(content []byte) (tree.Hash, error) {
	hash := tree.Hash(sha256.Sum256(content))
	if s.has(hash, int64(len(content))) {
		return hash, nil
	}
	return hash, writeBytes(s.object(hash), content)
}

// addLarge hashes the copy, which cannot change meanwhile.
func (s Store) addLarge(source *os.File) (hash tree.Hash, size int64, err error) {
	file, err := createIn(s.path("objects"))
	if err != nil {
		return hash, 0, err
	}
	defer os.Remove(file.Name()) //nolint:errcheck // It has been renamed, unless the store has that content.
	if err = tree.Copy(file, source); err == nil {
		hash, size, err = hashOf(file)
	}
	if err = errors.Join(err, file.Close()); err != nil || s.has(hash, size) {
		return hash, size, err
	}
	if err := os.MkdirAll(filepath.Dir(s.object(hash)), 0o700); err != nil {
		return hash, size, err
	}
	return hash, size, os.Rename(file.Name(), s.object(hash))
}

func hashOf(file *os.File) (tree.Hash, int64, error) {
	digest := sha256.New()
	size, err := io.Copy(digest, io.NewSectionReader(file, 0, 1<<62))
	return tree.Hash(digest.Sum(nil)), size, err
}

var errNotKept = errors.New("it was not kept")

// Open returns the content that a file had, once it has checked that.
func (s Store) Open(n *tree.Node) (*os.File, error) {
	if n.Hash.IsZero() {
		return nil, errNotKept
	}
	file, err := os.Open(s.object(n.Hash))
	if err != nil {
		return nil, err
	}
	hash, _, err := hashOf(file)
	if err == nil && hash != n.Hash {
		err = fmt.Errorf("%s is damaged", file.Name())
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

func (s Store) read(n *tree.Node) ([]byte, error) {
	if !n.Is(tree.File) || n.Hash.IsZero() {
		return nil, errNotKept
	}
	return os.ReadFile(s.object(n.Hash))
}

// scanHeader is the first line of a saved scan. The second says in which boot of the system it was written.
const scanHeader = "cordon scan 1\n"

func (s Store) scanPath(root string) string { return s.path("trees", state.Key(root)) }

func saveScan(path string, top *tree.Node) error {
	return writeBytes(path, tree.Encode([]byte(scanHeader+bootID()+"\n"), top))
}

// loadScan reads a saved scan, and reports whether the system has been started again since.
func loadScan(path string) (top *tree.Node, rebooted bool, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, false, err
	}
	data, isKnown := bytes.CutPrefix(data, []byte(scanHeader))
	if !isKnown {
		return nil, false, fmt.Errorf("%s is damaged, or a newer cordon wrote it", path)
	}
	boot, data, _ := bytes.Cut(data, []byte("\n"))
	if top, err = tree.Decode(data); err != nil {
		return nil, false, fmt.Errorf("%s: %w", path, err)
	}
	return top, string(boot) != bootID(), nil
}

// bootID is empty on a system that has none.
func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(bytes.TrimSpace(id))
}

// tell reports whether the user has yet to be told of a subject, and notes that they now are.
func (s Store) tell(subject string) bool {
	if s.hasTold(subject) {
		return false
	}
	_ = writeBytes(s.path("told", state.Key(subject)), nil) // At worst they are told again.
	return true
}

func (s Store) hasTold(subject string) bool {
	_, err := os.Stat(s.path("told", state.Key(subject)))
	return err == nil
}
