//go:build linux && engines

package engines

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// TestKubernetes runs pods through containerd's CRI service, from the files in deploy/kubernetes.
func TestKubernetes(t *testing.T) {
	needRig(t)
	k := kubelet{buildCRIClient(t)}
	if !enterRig(t, containerdPrograms...) {
		return
	}
	startNode(t, k)
	class, job := shipped(t, "runtimeclass.yaml"), shipped(t, "job.yaml")
	name, wanted := yamlValue(t, class, "name"), yamlValue(t, job, "runtimeClassName")
	if name != wanted {
		t.Fatalf("the RuntimeClass is %s, but the Job asks for %s", name, wanted)
	}
	handler := yamlValue(t, class, "handler")

	for name, annotations := range map[string]map[string]string{
		"control":   nil,
		"annotated": {writableKey: yamlValue(t, job, writableKey)},
	} {
		t.Run(name, func(t *testing.T) {
			p, confined := k.runPod(t, handler, annotations), annotations != nil
			defer p.remove(t)
			id, log := p.start(t, "idle", writeScript+"; "+idleScript)
			wantWrites(t, "the first process", logText(waitForText(t, log, "finished")), confined)
			reply := p.call(t, "ExecSync", object{"containerId": id, "cmd": []string{"sh", "-c", writeScript}})
			wantWrites(t, "exec", string(reply.Stdout), confined)

			id, log = p.start(t, "job", jobScript(t, job))
			status, text := 1, "the annotation is not in force"
			if confined {
				status = 0
				text = "shard"
			}
			if got := p.wait(t, id); got != status {
				t.Fatalf("the Job's command exits %d, want %d", got, status)
			}
			waitForText(t, log, text)
		})
	}

	t.Run("update and stop", func(t *testing.T) {
		p := k.runPod(t, handler, nil)
		defer p.remove(t)
		id, _ := p.start(t, "idle", idleScript)
		waitForText(t, filepath.Join(p.dir, "idle/idle"), "ready")
		p.call(t, "UpdateContainerResources", object{"containerId": id, "linux": object{
			"memoryLimitInBytes": 64 << 20, "cpuPeriod": 100_000, "cpuQuota": 50_000,
		}})
		cgroup := p.cgroup + "/" + id
		wantCgroup(t, cgroup, "memory.limit_in_bytes", "67108864")
		wantCgroup(t, cgroup, "cpu.cfs_quota_us", "50000")

		p.call(t, "StopContainer", object{"containerId": id, "timeout": 60})
		if got := p.wait(t, id); got != 42 {
			t.Errorf("the exit status is %d, want 42 from the handler of TERM", got)
		}
		wantNoCgroup(t, cgroup)
	})
}

// What a rig adds to the shipped config of each major version: its own image, a
// snapshotter that works on tmpfs, directories that are not the machine's, and no
// lowering of oom_score_adj, which takes CAP_SYS_RESOURCE.
var nodeSettings = map[string]string{
	"1": `
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "` + image + `"
restrict_oom_score_adj = true
[plugins."io.containerd.grpc.v1.cri".containerd]
snapshotter = "native"
[plugins."io.containerd.grpc.v1.cri".cni]
conf_dir = "/run/rig/cni"
`,
	"2": `
[plugins."io.containerd.cri.v1.images"]
snapshotter = "native"
pinned_images = {sandbox = "` + image + `"}
[plugins."io.containerd.cri.v1.runtime"]
restrict_oom_score_adj = true
[plugins."io.containerd.cri.v1.runtime".cni]
conf_dir = "/run/rig/cni"
`,
}

// startNode starts containerd from the config that is shipped for its version, and gives it the image.
func startNode(t *testing.T, k kubelet) {
	t.Helper()
	version := output(t, "containerd", "--version")
	t.Log(version)
	major := find(t, version, ` v?(\d+)\.\d+\.`)
	startContainerd(t, `disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]`+"\n"+
		strings.NewReplacer(
			`"/usr/local/bin/cordon"`, strconv.Quote(cordon),
			"SystemdCgroup = true", "SystemdCgroup = false", // a rig has no systemd
		).Replace(shipped(t, "containerd-"+major+".toml"))+nodeSettings[major])

	output(t, ctr("--namespace", "k8s.io", "images", "import", "--no-unpack", writeImage(t))...)
	eventually(t, "the CRI service to list the image", func() error {
		if got := k.try(t, "ImageService.ListImages", object{}); !strings.Contains(got.stdout, image) {
			return errors.New(got.String())
		}
		return nil
	})
}

func shipped(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../../deploy/kubernetes", name))
	must(t, err)
	return string(text)
}

// yamlValue returns the plain value of the first key of that name.
func yamlValue(t *testing.T, manifest, key string) string {
	t.Helper()
	return find(t, manifest, `(?m)^ *`+regexp.QuoteMeta(key)+`: (\S+)$`)
}

// jobScript returns the Job's one block of literal text, which is its shell script.
func jobScript(t *testing.T, job string) string {
	t.Helper()
	indent := find(t, job, `- \|\n( +)`)
	return find(t, job, `- \|\n((?:`+indent+`.*\n)+)`)
}

// find returns what the pattern's group matches.
func find(t *testing.T, text, pattern string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("no match for %s in:\n%s", pattern, text)
	}
	return match[1]
}
