package plan

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
)

// binNames are the names of a directory of programs whose parent holds their libraries.
var binNames = []string{"bin", "sbin", "condabin", "Scripts"}

// showToolchains opens, in the closed directories, the toolchains that the tables and host's variables name,
// and those whose programs are in pathDirs.
func (r *resolver) showToolchains(host hostfs.Host, pathDirs []string) {
	if r.isStrict() {
		return
	}
	for _, toolchain := range defaults.Toolchains {
		for _, path := range r.existingPaths(host, toolchain.Path) {
			r.show(path, toolchain.Reason)
		}
	}
	for _, listed := range defaults.ProgramDirs {
		pathDirs = append(pathDirs, r.existingPaths(host, listed)...)
	}
	for _, venv := range []string{host.Variable("VIRTUAL_ENV"), filepath.Join(r.workspace.Path, ".venv")} {
		pathDirs = append(pathDirs, r.interpreterDirs(venv)...)
	}
	for _, dir := range pathDirs {
		if !slices.Contains(r.programDirs, dir) {
			r.programDirs = append(r.programDirs, dir)
			r.showProgramDir(dir)
		}
	}
}

// interpreterDirs returns the directory of the Python that a virtual environment links to. A command may have
// made that link, so it must lead to what is plainly a Python.
func (r *resolver) interpreterDirs(venv string) []string {
	link := filepath.Join(venv, "bin", "python")
	if !filepath.IsAbs(link) || hostfs.IsMissing(link) {
		return nil
	}
	loc, err := hostfs.LocateExisting(link)
	dir := paths.Parent(loc.Path)
	if err != nil || !strings.HasPrefix(filepath.Base(loc.Path), "python") || filepath.Base(dir) != "bin" {
		return nil
	}
	r.needLinks(loc)
	return []string{dir}
}

// showProgramDir opens a directory of PATH, with what its programs need.
func (r *resolver) showProgramDir(dir string) {
	loc, opened := r.show(dir, "a folder of PATH")
	if !loc.IsDir() {
		return
	}
	if slices.Contains(binNames, filepath.Base(loc.Path)) && !r.rules.at(loc.Path).Hides() {
		if r.showPrefix(paths.Parent(loc.Path)) {
			return
		}
	}
	if !opened && !slices.Contains(defaults.LinkDirs, dir) {
		return
	}
	entries, _ := os.ReadDir(loc.Path) // What cannot be listed here cannot be run from there.
	for _, entry := range entries {
		path := filepath.Join(loc.Path, entry.Name())
		switch {
		case entry.Type() == fs.ModeSymlink:
			r.showLinkedProgram(path)
		case opened && (entry.Name() == ".git" || matchesAny(defaults.ProjectCredentialFiles, entry.Name())):
			r.denyStore(path, "a project's secrets, in a folder of PATH")
		}
	}
}

// showLinkedProgram opens the program that a link leads to, with what it needs.
func (r *resolver) showLinkedProgram(link string) {
	if target, err := os.Stat(link); err != nil || !target.Mode().IsRegular() || target.Mode()&0o111 == 0 {
		return
	}
	loc, opened := r.show(link, "a program that PATH links to")
	if !opened {
		return
	}
	dir := paths.Parent(loc.Path)
	if slices.Contains(binNames, filepath.Base(dir)) {
		r.showProgramDir(dir)
	} else if pkg := nodePackage(dir); pkg != "" {
		r.show(pkg, "a program that PATH links to")
	} else {
		r.showPrefix(dir)
	}
}

// nodePackage returns the outermost node_modules that holds dir, or "".
func nodePackage(dir string) (modules string) {
	for ; !paths.IsRoot(dir); dir = paths.Parent(dir) {
		if filepath.Base(dir) == "node_modules" {
			modules = dir
		}
	}
	return modules
}

// showPrefix opens what the programs that are installed under prefix need. It reports whether that is all of it.
func (r *resolver) showPrefix(prefix string) (whole bool) {
	outer := r.rules.at(prefix)
	if outer.Origin == Default && outer.Access == Read && outer.MayVanish {
		// It lies in a toolchain that is open already.
		r.prefixes = append(r.prefixes, prefix)
		return true
	}
	if !outer.Closes() || r.holdsHome(prefix) || r.rules.has(prefix) {
		return false
	}
	has := func(name string) bool { return !hostfs.IsMissing(filepath.Join(prefix, name)) }
	// A project may look like a toolchain, but for its repository. Flutter alone is both.
	isProject := has(".env") || has(".git") && !has("bin/flutter")
	if !isProject && slices.ContainsFunc(defaults.PrefixMarkers, has) {
		_, whole = r.show(prefix, "a toolchain of PATH")
	}
	if whole {
		r.prefixes = append(r.prefixes, prefix)
		return true
	}
	for _, part := range defaults.PrefixParts {
		if has(part) {
			r.show(filepath.Join(prefix, part), "what a folder of PATH needs")
		}
	}
	return false
}
