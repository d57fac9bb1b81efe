package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"github.com/cordon-sandbox/cordon/approval"
	"github.com/cordon-sandbox/cordon/internal/base/textfile"
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	"github.com/cordon-sandbox/cordon/internal/gate/patch"
	"github.com/cordon-sandbox/cordon/internal/gate/script"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
	"github.com/cordon-sandbox/cordon/policy"
)

// applyPatch is cordon under the name apply_patch. Inside a sandbox it applies the patch
// itself, and outside it makes a sandbox for that.
func applyPatch(args []string) error {
	var text []byte
	switch len(args) {
	case 0:
		text, _ = io.ReadAll(io.LimitReader(os.Stdin, patch.MaxSize+1)) // What is cut short fails to parse.
	case 1:
		text = []byte(args[0])
	}
	if len(text) == 0 {
		fmt.Fprintln(os.Stderr, "Usage: apply_patch PATCH, or with the patch on standard input")
		return &ui.Exit{Status: 2}
	}
	if decoded, err := textfile.Decode(text); err == nil {
		text = decoded
	}
	if supervisor.InSandbox() {
		return &ui.Exit{Status: patch.Main(bytes.NewReader(text), ".")}
	}
	o := &gateOptions{}
	o.policy.Approval.Mode = policy.ModeFullAuto
	return o.run(approval.Request{Args: []string{script.PatchPrograms[0], string(text)}})
}
