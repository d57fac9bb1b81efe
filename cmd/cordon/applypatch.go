package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/approval"
	"github.com/cordon-sandbox/cordon/internal/base/textfile"
	"github.com/cordon-sandbox/cordon/internal/gate/patch"
	"github.com/cordon-sandbox/cordon/internal/gate/script"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/policy"
)

// playPatcher is cordon as the last step of a patch, or under the name apply_patch.
func playPatcher() (status int, played bool) {
	if len(os.Args) == 3 && os.Args[1] == role.Patch {
		return patch.Main(os.Stdin, os.Args[2]), true
	}
	if len(os.Args) == 0 || !slices.Contains(script.PatchPrograms, filepath.Base(os.Args[0])) {
		return 0, false
	}
	var text []byte
	if len(os.Args) == 2 {
		text = []byte(os.Args[1])
	} else if len(os.Args) == 1 {
		text, _ = io.ReadAll(io.LimitReader(os.Stdin, patch.MaxSize+1)) // what is cut short is no patch
	}
	if len(text) == 0 {
		fmt.Fprintln(os.Stderr, "Usage: apply_patch PATCH, or with the patch on standard input")
		return 2, true
	}
	if decoded, err := textfile.Decode(text); err == nil {
		text = decoded
	}
	if os.Getenv(plan.SandboxVariable) != "" {
		return patch.Main(bytes.NewReader(text), "."), true
	}
	o := &gateOptions{}
	o.policy.Approval.Mode = policy.ModeFullAuto
	return exitStatus(o.run(approval.Request{Args: []string{script.PatchPrograms[0], string(text)}}, false, false)), true
}
