package state

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
)

// What earlier runs could do is remembered, so that none of it widens a later one.

func (f Dir) writableMark(dir string) string {
	return filepath.Join(string(f), "writable", Key(dir))
}

// MarkWritable records that a command can write dir.
func (f Dir) MarkWritable(dir string) error {
	if f.WasWritable(dir) {
		return nil
	}
	return os.MkdirAll(f.writableMark(dir), 0o700)
}

// WasWritable reports whether dir itself was ever marked.
func (f Dir) WasWritable(dir string) bool {
	_, err := os.Lstat(f.writableMark(dir))
	return f != "" && err == nil
}

// Guarded maps files to their Stamp. While that holds, they stay guarded even if
// git tracks them, since a command may have added them to the index.
type Guarded map[rawtext.String]string

// Stamp changes when the host replaces or edits a file.
func Stamp(info fs.FileInfo) string {
	return fmt.Sprintf("%d/%d", info.Size(), info.ModTime().UnixNano())
}

// A Record is one run's file of Guarded paths.
type Record string

type recordFile struct {
	Version int     `json:"version"`
	Files   Guarded `json:"files"`
}

func (f Dir) records() string { return filepath.Join(string(f), "guarded") }

// NewRecord returns one that is empty, and so has no file yet.
func (f Dir) NewRecord() Record {
	return Record(filepath.Join(f.records(), rand.Text()[:12]+".json"))
}

// Set replaces the record's content.
func (r Record) Set(files Guarded) error {
	if len(files) == 0 {
		if err := os.Remove(string(r)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(string(r)), 0o700); err != nil {
		return err
	}
	return writeJSON(string(r), recordFile{Version: formatVersion, Files: files})
}

// Guarded returns the entries of every record that still hold, and the records
// in which none does. A damaged record is an error, since it may have held any.
func (f Dir) Guarded() (all Guarded, spent []Record, failed error) {
	all = Guarded{}
	entries, _ := os.ReadDir(f.records()) // there may be none
	for _, entry := range entries {
		path := filepath.Join(f.records(), entry.Name())
		var record recordFile
		if filepath.Ext(path) != ".json" {
			continue // being written
		}
		if err := readJSON(path, &record); err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				failed = fmt.Errorf("%s cannot be read: %w", path, err)
			}
			continue
		}
		maps.DeleteFunc(record.Files, func(file rawtext.String, stamp string) bool {
			info, err := os.Lstat(string(file))
			return err != nil || Stamp(info) != stamp
		})
		if maps.Copy(all, record.Files); len(record.Files) == 0 {
			spent = append(spent, Record(path))
		}
	}
	return all, spent, failed
}
