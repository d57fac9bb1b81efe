package cli

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/buildinfo"
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	"github.com/cordon-sandbox/cordon/report"
)

// A Go program that was built against cordon 0.1.0 passes this flag, and reads one report from
// the second descriptor. All that is left of that protocol is the way to tell it to rebuild.
const releasedAPIFlag = "--embedded"

var errRebuild = report.WithCode(report.CodeVersionMismatch, errors.New(
	"this program was built with the Go packages of cordon 0.1.0, which this cordon no longer serves; "+
		"rebuild it with those of "+buildinfo.Version+", which needs no change to its source"))

// refuseReleasedAPI returns nil unless args come from such a program.
func refuseReleasedAPI(args []string) error {
	i := slices.IndexFunc(args, func(arg string) bool { return arg == releasedAPIFlag || arg == "--" })
	if i < 2 || args[i] != releasedAPIFlag || i+1 == len(args) {
		return nil
	}
	_, out, err := openDescriptors(args[i+1])
	if err != nil {
		return errRebuild
	}
	if err := json.NewEncoder(out).Encode(map[string]any{"report": report.Failure(errRebuild)}); err != nil {
		return errRebuild
	}
	return &ui.Exit{Status: report.StatusSetupFailed}
}
