//go:build linux && engines

package engines

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A kubelet makes the calls to containerd's CRI service that the real one would.
type kubelet struct{ client string }

func (k kubelet) try(t *testing.T, method string, request object) result {
	t.Helper()
	return try(t, k.client, containerdSocket, method, encode(t, request))
}

// A criReply has the fields that the tests read, from any method's reply.
type criReply struct {
	PodSandboxID, ContainerID string
	Stdout                    []byte
	ExitCode                  int
	Status                    struct {
		State    string
		ExitCode int
	}
}

func (k kubelet) call(t *testing.T, method string, request object) criReply {
	t.Helper()
	got := k.try(t, "RuntimeService."+method, request)
	got.want(t, 0)
	var reply criReply
	decode(t, got.stdout, &reply)
	return reply
}

// A pod is a running sandbox on the node's network, which needs no CNI plugin.
type pod struct {
	kubelet
	id, dir, cgroup string
	config          object
}

// podNamespaces are the node's network, and a PID namespace for each container.
var podNamespaces = object{"network": "NODE", "pid": "CONTAINER"}

func (k kubelet) runPod(t *testing.T, handler string, annotations map[string]string) pod {
	t.Helper()
	name := strings.ToLower(rand.Text())
	p := pod{kubelet: k, dir: t.TempDir(), cgroup: "/pod-" + name}
	p.config = object{
		"metadata":     object{"name": name, "uid": name, "namespace": "default"},
		"annotations":  annotations,
		"logDirectory": p.dir,
		"linux":        object{"cgroupParent": p.cgroup, "securityContext": object{"namespaceOptions": podNamespaces}},
	}
	p.id = k.call(t, "RunPodSandbox", object{"config": p.config, "runtimeHandler": handler}).PodSandboxID
	return p
}

func (p pod) remove(t *testing.T) {
	t.Helper()
	p.call(t, "StopPodSandbox", object{"podSandboxId": p.id})
	p.call(t, "RemovePodSandbox", object{"podSandboxId": p.id})
	wantNoCgroup(t, p.cgroup+"/"+p.id)
}

// start runs a script as the example Job's container is run: with a volume at
// /work and containerd's seccomp profile. It returns the container's id and log.
func (p pod) start(t *testing.T, name, script string) (id, log string) {
	t.Helper()
	volume := filepath.Join(p.dir, name)
	must(t, os.Mkdir(volume, 0o777))
	id = p.call(t, "CreateContainer", object{"podSandboxId": p.id, "sandboxConfig": p.config, "config": object{
		"metadata": object{"name": name},
		"image":    object{"image": image},
		"command":  []string{"sh", "-ec", script},
		"logPath":  name + ".log",
		"mounts":   []object{{"containerPath": "/work", "hostPath": volume}},
		"linux": object{"securityContext": object{
			"namespaceOptions": podNamespaces,
			"seccomp":          object{"profileType": "RuntimeDefault"},
		}},
	}}).ContainerID
	p.call(t, "StartContainer", object{"containerId": id})
	return id, volume + ".log"
}

// wait returns a container's exit status.
func (p pod) wait(t *testing.T, id string) int {
	t.Helper()
	var reply criReply
	eventually(t, "the end of the container", func() error {
		reply = p.call(t, "ContainerStatus", object{"containerId": id})
		if reply.Status.State != "CONTAINER_EXITED" {
			return fmt.Errorf("its state is %q", reply.Status.State)
		}
		return nil
	})
	return reply.Status.ExitCode
}

// logText strips the time, stream and tag that begin each line of a CRI log.
func logText(log string) string {
	var text strings.Builder
	for line := range strings.Lines(log) {
		fields := strings.SplitN(line, " ", 4)
		text.WriteString(fields[len(fields)-1])
	}
	return text.String()
}
