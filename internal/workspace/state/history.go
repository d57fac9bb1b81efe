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

func (d Dir) writableMark(dir string) string {
	return filepath.Join(string(d), "writable", Key(dir))
}

// MarkWritable records that a command can write dirs. Without a state directory it does nothing.
func (d Dir) MarkWritable(dirs ...string) error {
	for _, dir := range dirs {
		if d == "" || d.WasWritable(dir) {
			continue
		}
		if err := os.MkdirAll(d.writableMark(dir), 0o700); err != nil {
			return fmt.Errorf("record the run in %s: %w", d, err)
		}
	}
	return nil
}

// WasWritable reports whether dir itself was ever marked.
func (d Dir) WasWritable(dir string) bool {
	_, err := os.Lstat(d.writableMark(dir))
	return d != "" && err == nil
}

// Guarded maps files to their Stamp. While a file keeps its Stamp, it stays guarded even if
// git tracks it, since a command may have added it to the index.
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

func (d Dir) records() string { return filepath.Join(string(d), "guarded") }

// NewRecord returns an empty Record, which has no file yet.
func (d Dir) NewRecord() Record {
	return Record(filepath.Join(d.records(), rand.Text()[:12]+".json"))
}

// Set replaces the record's content. An empty record has no file.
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

// Guarded returns the files of all records that still have their Stamp, and the stale records,
// in which no file does. A damaged record is an error, since it may have listed any file.
func (d Dir) Guarded() (all Guarded, stale []Record, damaged error) {
	all = Guarded{}
	entries, _ := os.ReadDir(d.records()) // There may be no records.
	for _, entry := range entries {
		path := filepath.Join(d.records(), entry.Name())
		if filepath.Ext(path) != ".json" {
			continue // It is still being written.
		}
		var record recordFile
		if err := readJSON(path, &record); err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				damaged = fmt.Errorf("%s cannot be read: %w", path, err)
			}
			continue
		}
		maps.DeleteFunc(record.Files, func(file rawtext.String, stamp string) bool {
			info, err := os.Lstat(string(file))
			return err != nil || Stamp(info) != stamp
		})
		maps.Copy(all, record.Files)
		if len(record.Files) == 0 {
			stale = append(stale, Record(path))
		}
	}
	return all, stale, damaged
}
