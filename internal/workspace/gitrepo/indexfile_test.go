//go:build unix

package gitrepo

import (
	"bytes"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
)

func gitOutput(t *testing.T, top string, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", append([]string{"-C", top}, args...)...)
	cmd.Env = []string{"HOME=" + filepath.Dir(top)}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %v: %v: %s", args, err, output)
	}
	return string(output)
}

// Git must see just the flags that were set, in whichever form it wrote the index.
func TestGitReadsAChangedIndex(t *testing.T) {
	const files = `cd r; mkdir d; touch $(seq -f d/%g 300) "a b" c$(printf %0200d 0) z; git add .; git write-tree
		git update-index --assume-unchanged z; `
	const split = `git config splitIndex.maxPercentChange 100; git update-index --split-index
		chmod +x d/1*; rm d/25*; touch b; git add .`
	for name, form := range map[string]struct {
		script string
		// rewritten marks a form that is not written back byte for byte.
		rewritten bool
	}{
		"version 2": {script: "repo r; " + files},
		"version 3": {script: "repo r; " + files + "touch b; git add -N b"},
		"version 4": {script: "repo r; " + files + "git update-index --index-version 4"},
		"SHA-256":   {script: "repo r --object-format=sha256; " + files},
		"long name": {script: "repo r; " + files +
			"git update-index --add --cacheinfo 100644,$(git hash-object z),$(printf %05000d 0)"},
		"offsets": {"repo r; " + files + "git config index.threads 4; git update-index --index-version 4", true},
		"split":   {"repo r; " + files + split, true},
	} {
		t.Run(name, func(t *testing.T) {
			top := runGit(t, form.script) + "/r"
			read := func(name string) ([]byte, error) { return os.ReadFile(filepath.Join(top, ".git", name)) }
			original, err := read("index")
			testhost.Must(t, err)
			index, err := ParseIndex(original, Open(top).UsesSHA256(), read)
			testhost.Must(t, err)
			if same := bytes.Equal(index.Encode(), original); same == form.rewritten {
				t.Errorf("written back the same: %v", same)
			}
			want := slices.Collect(strings.Lines(gitOutput(t, top, "ls-files", "-ts")))
			if len(want) != len(index.Entries) {
				t.Fatalf("%d entries, want %d", len(index.Entries), len(want))
			}
			random := rand.New(rand.NewPCG(1, uint64(len(name))))
			for i := range index.Entries {
				if random.IntN(3) == 0 {
					index.Entries[i].Skipped = true
					want[i] = "S" + want[i][1:]
				}
			}
			testhost.Must(t, os.WriteFile(top+"/.git/index", index.Encode(), 0o644))
			if got := gitOutput(t, top, "ls-files", "-ts"); got != strings.Join(want, "") {
				t.Errorf("git lists:\n%s", got)
			}
		})
	}
}

// A command can write any index, and can leave out the checksum.
func TestADamagedIndexIsRefusedOrWrittenBackReadable(t *testing.T) {
	top := runGit(t, `repo r; cd r; touch a b c; git add .; git write-tree
		git config splitIndex.maxPercentChange 100; git update-index --split-index; rm a; touch d; git add .`) + "/r"
	read := func(name string) ([]byte, error) { return os.ReadFile(filepath.Join(top, ".git", name)) }
	original, err := read("index")
	testhost.Must(t, err)
	random := rand.New(rand.NewPCG(2, 2))
	for range 2000 {
		data := slices.Clone(original[:len(original)-random.IntN(2)*random.IntN(100)])
		data[random.IntN(len(data)-sha1Size)] ^= byte(1 + random.IntN(255))
		if _, err := ParseIndex(data, false, read); err == nil {
			t.Fatalf("a wrong checksum passed: %q", data)
		}
		clear(data[len(data)-sha1Size:])
		index, err := ParseIndex(data, false, read)
		if err != nil {
			continue
		}
		again, err := ParseIndex(index.Encode(), false, read)
		if err != nil || len(again.Entries) != len(index.Entries) {
			t.Fatalf("%q was not written back: %v", data, err)
		}
	}
}

func TestExcludingIgnoresJustTheNames(t *testing.T) {
	top := runGit(t, "repo r") + "/r"
	random := rand.New(rand.NewPCG(3, 3))
	const alphabet = "a*?[]\\ !#\r\t\xff"
	isExcluded := map[string]bool{}
	for range 300 {
		name := make([]byte, 1+random.IntN(3))
		for i := range name {
			name[i] = alphabet[random.IntN(len(alphabet))]
		}
		isExcluded[string(name)] = random.IntN(2) == 0
	}
	isExcluded["two\nlines"] = true
	var excluded, want []string
	for name, is := range isExcluded {
		testhost.Must(t, os.WriteFile(top+"/"+name, nil, 0o644))
		if is {
			excluded = append(excluded, name)
		} else {
			want = append(want, name+"\x00")
		}
	}
	testhost.Must(t, os.WriteFile(top+"/earlier", nil, 0o644))
	text := Excluding("earlier", excluded)
	if again := Excluding(text, excluded); again != text {
		t.Errorf("lines were repeated: %q", again)
	}
	testhost.Must(t, os.WriteFile(top+"/.git/info/exclude", []byte(text), 0o644))
	slices.Sort(want)
	if got := gitOutput(t, top, "ls-files", "-zo", "--exclude-standard"); got != strings.Join(want, "") {
		t.Errorf("git lists %q, want %q", got, want)
	}
}
