package plan

import (
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
	"github.com/cordon-sandbox/cordon/landlock"
)

// Terminals is the device that lets a command open new terminals, in a backend
// that has none of its own to give.
const Terminals = "/dev/pts"

// kernelFolders are mounted afresh in every sandbox.
var kernelFolders = []string{"/proc", "/sys", "/dev"}

var privateFolders = []listedPath{
	{"/tmp", "temporary files"},
	{"/var/tmp", "temporary files"},
}

// sharedMemory is part of every fresh /dev.
var sharedMemory = listedPath{"/dev/shm", "shared memory"}

// privateVariables name more directories to make private.
var privateVariables = []listedPath{
	{"$TMPDIR", "temporary files"},
	{"$XDG_RUNTIME_DIR", "the login session's sockets and tokens"},
}

// runFolder is private where Landlock cannot close sockets by path, which also
// closes those that services bind later.
var runFolder = listedPath{"/run", "the sockets of the host's services"}

// neededPaths stay readable when they lie in, or lead through, a private directory.
var neededPaths = []listedPath{
	{"/etc/resolv.conf", "name lookups"},
	{"/run/current-system", "programs on NixOS and Guix"},
	{"/run/opengl-driver", "graphics libraries on NixOS"},
	{"/run/media", "removable disks"},
}

func (r *resolver) addPrivateFolders() error {
	r.addPrivate(sharedMemory)
	if r.host.LandlockABI < landlock.ABIUnixPaths {
		r.addPrivate(runFolder)
	}
	if r.isPlain() {
		return nil
	}
	for _, folder := range privateFolders {
		r.addPrivate(folder)
	}
	variables := privateVariables
	if r.host.System == Windows {
		variables = []listedPath{{"$TEMP", "temporary files"}, {"$TMP", "temporary files"}}
	}
	for _, variable := range variables {
		path := r.host.place(variable.path)
		// A directory inside a writable one is the project's own, and may hold its files.
		if loc, err := locateDir(path); err == nil && r.rules.at(loc.path).Access != Write {
			r.addPrivate(listedPath{path, variable.reason})
		}
	}
	return nil
}

func (r *resolver) addPrivate(folder listedPath) {
	loc, err := locateDir(folder.path)
	if err == nil && !r.rules.has(loc.path) && !slices.Contains(r.homes, loc.path) && checkGrantable(loc.path) == nil {
		r.grant(loc, Private, Default, folder.reason)
	}
}

// keepInSight shows again, read-only, what a private directory would hide from a
// command that needs it.
func (r *resolver) keepInSight() error {
	needed := []listedPath{{r.host.Home, "the home folder"}, {r.host.Dir, "the working folder"}}
	for _, dir := range filepath.SplitList(r.host.variable("PATH")) {
		needed = append(needed, listedPath{dir, "a folder of PATH"})
	}
	for _, settings := range movableSettings {
		needed = append(needed, listedPath{r.host.variable(settings.variable), "settings that a variable names"})
	}
	if named := r.host.variable("GIT_CONFIG_GLOBAL"); named != "" {
		for _, file := range gitrepo.ReadConfig(named, r.host.Home).Files {
			needed = append(needed, listedPath{file, "settings that a variable names"})
		}
	}
	for _, entry := range append(needed, neededPaths...) {
		loc, err := locateExisting(entry.path)
		if err != nil {
			continue
		}
		r.links = append(r.links, loc.links...)
		if r.rules.at(loc.path).Access == Private && !r.rules.has(loc.path) {
			r.rules.add(loc.rule(Read, Default, entry.reason))
		}
	}
	return nil
}
