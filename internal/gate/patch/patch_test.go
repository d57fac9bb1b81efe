//go:build unix

package patch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

// wrap makes a patch of lines that are parted by "|".
func wrap(lines string) string {
	return beginMarker + "\n" + strings.ReplaceAll(lines, "|", "\n") + "\n" + endMarker
}

// A tree maps names to contents. One that starts with "->" is a link.
type tree map[string]string

type fataler interface{ Fatal(...any) }

func (files tree) plant(t fataler, dir string) {
	for name, content := range files {
		path := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if target, isLink := strings.CutPrefix(content, "->"); err == nil && isLink {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(content), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

// treeAt shows an empty directory as a file "/".
func treeAt(t fataler, dir string) tree {
	files := tree{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, dir+"/")
		if target, err := os.Readlink(path); err == nil {
			files[name] = "->" + target
		} else if content, err := os.ReadFile(path); err == nil {
			files[name] = string(content)
		} else if entries, _ := os.ReadDir(path); len(entries) == 0 && path != dir && entry.IsDir() {
			files[name] = "/"
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func apply(text, dir string) (string, error) {
	p, err := Parse(text)
	if err != nil {
		return "", err
	}
	return p.Apply(dir)
}

func TestEdits(t *testing.T) {
	for _, c := range []struct{ name, before, chunks, after string }{
		{"no first @@", "a\nb\n", " a|-b|+c", "a\nc\n"},
		{"the first hit", "x\nx\n", "@@|-x|+y", "y\nx\n"},
		{"a line to pass", "f\nx\ng\nx\n", "@@ g|-x|+y", "f\nx\ng\ny\n"},
		{"only forward", "x\nm\nx\n", "@@| m|+n|@@|-x", "x\nm\nn\n"},
		{"at the end", "x\nm\nx\n", "@@|-x|+y|*** End of File", "x\nm\ny\n"},
		{"only additions", "f\ng\n", "@@ f|+z|@@|-g|+h", "f\nh\nz\n"},
		{"an empty file", "", "@@|+a", "a\n"},
		{"all removed", "a\n", "@@|-a", ""},
		{"empty context", "a\n\nb\n", "@@| a||-b|+c", "a\n\nc\n"},
		{"an empty last line", "a\nb\n", "@@| a|-b|+c|", "a\nc\n"},
		{"an exact hit beats an earlier loose one", " x\nx\n", "@@|-x|+y", " x\ny\n"},
		{"context keeps its text", "\ta  \n“b”\u00a0– c\nd\n", "@@| a| \"b\" - c|-d|+e", "\ta  \n“b”\u00a0– c\ne\n"},
		{"markers as content", "*** End Patch\n@@\n", "@@| *** End Patch|-@@|+*** Add File: x",
			"*** End Patch\n*** Add File: x\n"},
		{"CRLF", "a\r\nb\r\n", "@@| a|-b|+c|+d", "a\r\nc\r\nd\r\n"},
		{"mixed endings", "a\nb\r\nc\r\n", "@@| b|+x", "a\nb\r\nx\r\nc\r\n"},
		{"CR", "a\rb\r", "@@|-a|+x", "x\rb\r"},
		{"a mark", "\ufeffa\nb\n", "@@|-a|+x", "\ufeffx\nb\n"},
		{"UTF-16", "\xff\xfea\x00\r\x00\n\x00", "@@|-a|+é", "\xff\xfe\xe9\x00\r\x00\n\x00"},
		{"Latin-1", "caf\xe9\nb\n", "@@|-b|+c", "caf\xe9\nc\n"},
		{"an unended line that stays", "a\nb", "@@|-a|+x", "x\nb"},
		{"an unended line that changes", "a\nb", "@@|-b|+x", "a\nx\n"},
		{"after an unended line", "a", "@@|+b", "a\nb\n"},
	} {
		dir := t.TempDir()
		tree{"f": c.before}.plant(t, dir)
		if _, err := apply(wrap("*** Update File: f|"+c.chunks), dir); err != nil || treeAt(t, dir)["f"] != c.after {
			t.Errorf("%s: got %q, %v", c.name, treeAt(t, dir)["f"], err)
		}
	}
}

func TestOperationsApplyInOrder(t *testing.T) {
	dir := t.TempDir()
	tree{"old": "o\n", "a": "a\n", "script": "s\n", "link": "->target", "target": "t\n", "gone": "->target",
		"file": "f\n", "again": "1\n"}.plant(t, dir)
	err := errors.Join(os.Chmod(filepath.Join(dir, "script"), 0o775), os.Chmod(filepath.Join(dir, "a"), 0o600),
		os.Link(filepath.Join(dir, "a"), filepath.Join(dir, "twin")))
	if err != nil {
		t.Fatal(err)
	}
	summary, err := apply(wrap("*** Delete File: old|*** Add File: deep/er/new|+n|"+
		"*** Update File: deep/er/new|@@|+m|*** Add File: empty|*** Update File: script|*** Move to: bin/script|@@| s|"+
		"*** Update File: a|@@|+b|*** Update File: "+dir+"/./twin|@@|+c|*** Update File: link|@@|-t|+u|"+
		"*** Delete File: gone|*** Delete File: file|*** Add File: file/below|+x|"+
		"*** Delete File: again|*** Add File: again|+2"), dir)
	want := tree{"deep/er/new": "n\nm\n", "empty": "", "bin/script": "s\n", "a": "a\nb\nc\n", "twin": "a\nb\nc\n",
		"link": "->target", "target": "u\n", "file/below": "x\n", "again": "2\n"}
	if got := treeAt(t, dir); err != nil || !maps.Equal(got, want) {
		t.Fatalf("got %q, %v", got, err)
	}
	if !strings.HasPrefix(summary, "Success. Updated the following files:\nA deep/er/new\nA empty\nA file/below\n"+
		"A again\nM deep/er/new\nM bin/script\n") || !strings.HasSuffix(summary, "D again\n") {
		t.Errorf("got %q", summary)
	}
	for name, mode := range map[string]fs.FileMode{"bin/script": 0o775, "a": 0o600} {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Mode() != mode {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
}

func TestAFailureChangesNothing(t *testing.T) {
	before := tree{"a": "a\n", "b": "b\n", "c": "c\n", "dir/file": "f\n", "loop": "->loop", "dangling": "->nowhere"}
	for last, want := range map[string]string{
		"*** Add File: c|+x":                        "Failed to add file c: it exists already",
		"*** Add File: dangling|+x":                 "it exists already",
		"*** Add File: dir|+x":                      "it exists already",
		"*** Add File: sub/new|+x":                  "it exists already",
		"*** Add File: c/below|+x":                  "Failed to write c/below: not a directory",
		"*** Add File: sub/new/below|+x":            "not a directory",
		"*** Add File: dir/|+x":                     "no file's name",
		"*** Add File: " + strings.Repeat("n", 300): "too long",
		"*** Delete File: absent":                   "Failed to delete file absent: no such file",
		"*** Delete File: b":                        "no such file",
		"*** Delete File: dir":                      "is a directory",
		"*** Update File: absent|@@|+x":             "Failed to read file to update absent",
		"*** Update File: b|@@|+x":                  "Failed to read file to update b",
		"*** Update File: loop|@@|+x":               "too many levels",
		"*** Update File: dir|@@|+x":                "no regular file",
		"*** Update File: c|@@|-x|-y":               "Failed to find expected lines in c:\nx\ny",
		"*** Update File: c|@@ -1,1 +1,1 @@|-c":     "Failed to find context '-1,1 +1,1 @@' in c",
		"*** Update File: c|*** Move to: a|@@| c":   "Failed to move c to a: it exists already",
		"*** Update File: c|*** Move to: d":         "has no chunk",
		"*** Update File: c|@@|@@|+x":               "Invalid patch hunk on line 10: a chunk needs",
		"*** Update File: c|@@|-c|stray":            `Invalid patch hunk on line 11: "stray" starts with none`,
		"*** Add File: d|+x|y":                      `"y" is not a header`,
		"*** Add File: ":                            "on line 8: it names no file",
	} {
		dir := t.TempDir()
		before.plant(t, dir)
		_, err := apply(wrap("*** Update File: a|@@|+new|*** Delete File: b|*** Add File: sub/new|+n|"+last), dir)
		if got := treeAt(t, dir); err == nil || !strings.Contains(err.Error(), want) || !maps.Equal(got, before) {
			t.Errorf("%.40s: got %v, and %q", last, err, got)
		}
	}
}

func TestPatchesAtOnceLoseNoEdit(t *testing.T) {
	dir, lines := t.TempDir(), ""
	for i := range 5000 {
		lines += fmt.Sprintln(i)
	}
	tree{"a": lines, "b": lines}.plant(t, dir)
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() {
			chunk := fmt.Sprintf("|@@|-%d|+edited", i)
			first, second := "a", "b"
			if i%2 == 1 {
				first, second = second, first
			}
			_, err := apply(wrap("*** Update File: "+first+chunk+"|*** Update File: "+second+chunk), dir)
			if err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if files := treeAt(t, dir); strings.Count(files["a"]+files["b"], "edited") != 16 {
		t.Errorf("got %.80q and %.80q", files["a"], files["b"])
	}
}

func TestAPatchAsPeopleSaveIt(t *testing.T) {
	plain := wrap("*** Add File: a|+x|*** Update File: b|@@ f|-y|+z")
	want, _ := Parse(plain)
	for _, text := range []string{
		"\n  " + plain + " \n\n", "\ufeff" + plain, strings.ReplaceAll(plain, "\n", "\r\n"),
		"<<'EOF'\n" + plain + "\nEOF\n",
		strings.Replace(plain, "\n", " \n*** Environment ID: 7\n  ", 1), strings.Replace(plain, "+x", "+x\n", 1),
	} {
		if got, err := Parse(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"":                             "The first line",
		beginMarker:                    "The last line",
		plain + "\nmore":               "The last line",
		beginMarker + "\n" + endMarker: "No files were modified.",
		wrap("*** Add File: a|+" + strings.Repeat("x", MaxSize)): "larger than the limit",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v", text, err)
		}
	}
}

// A whole file as one chunk has one place, so its outcome is known.
func TestAnyEditGivesItsFile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line := rapid.SampledFrom([]string{"", " ", "a", "b ", "\tc", "+", "-", "@@", "*** End Patch", "é", "\xff"})
		ending := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "ending")
		mark := rapid.SampledFrom([]string{"", byteOrderMark}).Draw(t, "mark")
		before, after := mark+"top"+ending, mark+"top"+ending
		lines := []string{updateMarker + " f", "@@", " top"}
		for _, kind := range rapid.SliceOf(rapid.SampledFrom([]string{" ", "-", "+"})).Draw(t, "kinds") {
			text := line.Draw(t, "line")
			lines = append(lines, kind+text)
			if kind != "+" {
				before += text + ending
			}
			if kind != "-" {
				after += text + ending
			}
		}
		p, err := Parse(wrap(strings.Join(lines, "|")))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := edit(before, p[0].Chunks, "f"); err != nil || got != after {
			t.Fatalf("got %q, %v, want %q", got, err, after)
		}
	})
}

func TestAnyOperationsAgreeWithAModel(t *testing.T) {
	top := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(top, "")
		if err != nil {
			t.Fatal(err)
		}
		name := rapid.SampledFrom([]string{"a", "b", "keep/c", "keep/d"})
		before := rapid.MapOf(name, rapid.Just("old\n")).Draw(t, "before")
		before["keep/it"] = ""
		tree(before).plant(t, dir)
		model, valid := maps.Clone(before), true
		var p Patch
		for range rapid.IntRange(1, 6).Draw(t, "count") {
			op := Operation{Kind: Kind(rapid.IntRange(0, 2).Draw(t, "kind")), Path: name.Draw(t, "path")}
			content, exists := model[op.Path]
			valid = valid && exists != (op.Kind == Add)
			delete(model, op.Path)
			switch op.Kind {
			case Add:
				op.Lines = []string{"new"}
				model[op.Path] = "new\n"
			case Update:
				op.Chunks = []Chunk{{Lines: []string{"+more"}}}
				op.MoveTo = rapid.OneOf(rapid.Just(""), name).Draw(t, "to")
				_, taken := model[op.MoveTo]
				valid = valid && !taken
				model[cmp.Or(op.MoveTo, op.Path)] = content + "more\n"
			default:
			}
			p = append(p, op)
		}
		if !valid {
			model = before
		}
		if _, err := apply(p.String(), dir); (err == nil) != valid || !maps.Equal(treeAt(t, dir), model) {
			t.Fatalf("%s\ngave %q, %v, want %q", p, treeAt(t, dir), err, model)
		}
	})
}

func FuzzPatch(f *testing.F) {
	f.Add(wrap("*** Update File: f|*** Move to: g|@@ a| b|-c|+d||@@|+e|*** End of File|*** Add File: h|+x|"+
		"*** Delete File: i"), "a\nb\r\nc")
	f.Add(wrap("*** Update File: f|-|+"), "\xff\xfe\n\x00")
	f.Fuzz(func(t *testing.T, text, content string) {
		p, err := Parse(text)
		if err != nil {
			return
		}
		// What a person is shown, and the sandbox is given, is that string.
		if again, err := Parse(p.String()); err != nil || !reflect.DeepEqual(again, p) {
			t.Fatalf("%q reads as %+v, %v, want %+v", p, again, err, p)
		}
		for _, op := range p {
			changes := slices.ContainsFunc(op.Chunks, func(c Chunk) bool {
				return slices.ContainsFunc(c.Lines, func(line string) bool { return line[0] != ' ' })
			})
			if got, err := edit(content, op.Chunks, "f"); err == nil && !changes && got != content {
				t.Fatalf("context alone made %q of %q", got, content)
			}
		}
	})
}
