// Package pnpm changes which store a project's node_modules says that it came from.
//
// pnpm refuses a node_modules that names another store than its own, although the installed files need none.
// A sandbox whose store is redirected therefore shows its own path there while a command runs.
package pnpm

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

const (
	manifestName = ".modules.yaml"
	maxManifest  = 64 << 20
)

// storeSetting matches the setting in YAML and in JSON. The group is the store, without its format's directory.
const storeSetting = `(?m)\AstoreDir"?: ["']?(/.*)/v\d+["']?,?\r?$`

// ReplaceStore passes the store of a workspace's node_modules through change, and returns the old one.
// It returns "" and changes nothing if the workspace has no such directory of its own.
func ReplaceStore(workspace string, change func(old string) string) (old string, err error) {
	dir, err := tree.OpenDir(filepath.Join(workspace, "node_modules"))
	if err != nil {
		return "", nil // Nothing is installed.
	}
	defer dir.Close()
	file, err := tree.Open(filepath.Join(dir.Name(), manifestName))
	if err != nil {
		return "", nil // Another package manager has installed it.
	}
	defer file.Close()
	data, readErr := io.ReadAll(io.LimitReader(file, maxManifest))
	info, statErr := file.Stat()
	start := max(bytes.LastIndex(data, []byte("storeDir")), 0)
	head, text := string(data[:start]), string(data[start:])
	match := regexp.MustCompile(storeSetting).FindStringSubmatchIndex(text)
	if err := errors.Join(readErr, statErr); err != nil || match == nil || len(data) == maxManifest {
		return "", err
	}
	old = text[match[2]:match[3]]
	store := change(old)
	if store == old || strings.ContainsAny(store, "\"'\\#:\n") {
		return old, nil
	}
	return old, replace(dir, head+text[:match[2]]+store+text[match[3]:], tree.NodeOf(info))
}

func replace(dir *os.Root, text string, like tree.Node) error {
	const temporary = manifestName + ".cordon"
	_ = dir.Remove(temporary) // A killed run may have left it.
	file, err := dir.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, tree.FileMode(like.Mode).Perm())
	if err != nil {
		return err
	}
	_ = file.Chown(int(like.UID), int(like.GID)) // Only root gives a file away, and it can.
	_, err = file.WriteString(text)
	if err := errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, dir.Remove(temporary))
	}
	return dir.Rename(temporary, manifestName)
}
