//go:build linux && engines

package engines

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestEveryFlagOfRuncExists(t *testing.T) {
	flags := func(runtime, subcommand string) (names []string) {
		help := capture(t, exec.Command(runtime, strings.Fields(subcommand+" --help")...))
		help.want(t, 0)
		_, options, _ := strings.Cut(help.stdout, "OPTIONS:")
		for _, line := range regexp.MustCompile(`(?m)^ +(--\S+( \S+)?(, -\w)?)`).FindAllStringSubmatch(options, -1) {
			names = append(names, regexp.MustCompile(`-[-\w]+`).FindAllString(line[1], -1)...)
		}
		return names
	}
	runc, compared := buildRunc(t), 0
	const subcommands = ",create,start,run,state,kill,delete,exec,list,ps,pause,resume,update,events,spec,features"
	for subcommand := range strings.SplitSeq(subcommands, ",") {
		own := flags(cordon, subcommand)
		for _, flag := range flags(runc, subcommand) {
			compared++
			if !slices.Contains(own, flag) {
				t.Errorf("cordon %s lacks %s", subcommand, flag)
			}
		}
	}
	if compared < 70 {
		t.Errorf("only %d flags were found in runc's help", compared)
	}
}

// session is run under both runtimes. $R is the runtime; each line prints its
// output, with digits and runs of blanks folded, and its exit status.
const session = `$R spec && $R spec
jq -S 'del(.hostname)' config.json | cksum | tr 0-9 a-j
mkdir rootless && $R spec --rootless -b rootless && jq -S 'del(.hostname)' rootless/config.json | cksum | tr 0-9 a-j
jq '.process.terminal = false | .process.args = ["sleep", "1000"] | .annotations.a = "b"' config.json >new
mv new config.json
$R list
$R create
$R create a b
$R create 'bad/id'
$R create --pid-file pid one >/dev/null
$R create one >/dev/null
$R state one | jq .
$R list
$R list -q
$R list --format json
$R list --format xml
$R exec one echo in a created one
$R start one
$R start one
$R ps --format json one
$R ps one -o pid,comm
$R exec -e A=b --cwd /bin -u 1:2 -g 3 one sh -c 'echo $A $PWD $HOME; id -G | tr 0-9 a-j | cut -c 1-3; exit 3'
$R exec --cap CAP_CHOWN one sh -c 'grep ^Cap /proc/self/status | tr 0-9 g-p'
$R exec one absent
$R exec one
$R exec absent true
$R update one --memory 32m --cpu-quota 20000 --cpu-period 50000 --cpu-share 300 --pids-limit 9 --cpuset-cpus 0
echo '{"cpu": {"quota": 30000}}' | $R update -r - one
(cd /sys/fs/cgroup && cat memory/one/memory.limit_in_bytes pids/one/pids.max cpuset/one/cpuset.cpus | tr 0-9 a-j)
(cd /sys/fs/cgroup && cat cpu*/one/cpu.cfs_*_us cpu*/one/cpu.shares | tr 0-9 a-j)
$R update --memory much one
$R events --stats one | jq -c '[.type, .id, (.data | keys), (.data.memory.usage | keys), (.data.pids | keys)]'
$R events --interval 0s one
$R resume one
$R pause one
$R pause one
$R exec one true
$R state one | jq .status
$R resume one
$R delete one
$R kill one NOPE
$R kill one KILL && until $R state one | grep -q stopped; do sleep 0.02; done
$R kill one
$R kill --all one
$R events one
$R start one
$R delete one
$R delete one
$R delete one -f
$R state one
$R list --format json
$R features | jq -cS 'del(.annotations, .potentiallyUnsafeConfigAnnotations)' | cksum | tr 0-9 a-j
jq '.process.args = ["sh", "-c", "cat; exit 6"]' config.json >new && mv new config.json
echo piped | $R run two
$R run two --keep; $R state two | jq .status; $R delete two`

func TestSubcommandsBehaveAsRuncsDo(t *testing.T) {
	runc := buildRunc(t)
	if !enterRig(t, "busybox", "jq", "ps") {
		return
	}
	transcript := func(runtime string) (lines []string) {
		dir := t.TempDir()
		must(t, os.Rename(newRootfs(t), filepath.Join(dir, "rootfs")))
		must(t, os.Mkdir(filepath.Join(dir, "state"), 0o700))
		for line := range strings.Lines(session) {
			cmd := exec.Command("sh", "-c", "exec 2>/dev/null; "+line)
			cmd.Dir = dir
			cmd.Env = append(os.Environ(), "R="+runtime+" --root state")
			got := capture(t, cmd)
			output := strings.ReplaceAll(got.stdout, dir, "BUNDLE")
			if strings.HasPrefix(output, "Incorrect Usage") {
				output = "" // runc's help, whose words are its own
			}
			output = regexp.MustCompile(`\d+`).ReplaceAllString(output, "N")
			output = regexp.MustCompile(` +`).ReplaceAllString(output, " ")
			shown, err := json.Marshal(output)
			must(t, err)
			lines = append(lines, fmt.Sprintf("%s\n\tstatus %d, output %s", strings.TrimSpace(line), got.status, shown))
		}
		return lines
	}
	want, got := transcript(runc), transcript(cordon)
	if !strings.Contains(want[len(want)-2], `status 6, output "piped\n"`) {
		t.Fatalf("runc itself did not get through:\n%s", strings.Join(want, "\n"))
	}
	for i := range want {
		if got[i] != want[i] {
			t.Errorf("runc:   %s\ncordon: %s", want[i], got[i])
		}
	}
}
