package specs

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/base/textfile"
	"github.com/cordon-sandbox/cordon/landlock"
)

// Engines drop process.landlock, so these annotations carry the same rules. Each adds a Landlock layer.
// A layer can only restrict further, so it is safe to take one from a pod's author.
const (
	AnnotationPrefix = "cordon-sandbox.github.io/"
	// AnnotationLandlock holds the JSON of a process.landlock section.
	AnnotationLandlock = AnnotationPrefix + "landlock"
	// AnnotationWritable lists, with commas, the only paths that can be written.
	AnnotationWritable = AnnotationPrefix + "writable"
)

// harmlessDevices stay writable under AnnotationWritable.
var harmlessDevices = []rawtext.String{
	"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom",
	"/dev/tty", "/dev/console", "/dev/ptmx", "/dev/pts",
}

// A Layer is one Landlock ruleset of a process.
type Layer struct {
	Rules landlock.Ruleset `json:"rules"`
	// Streams lets the process open its standard streams again by name.
	Streams bool `json:"streams,omitempty"`
}

// Layers returns what annotations and sections ask for, fitted to abi, with a
// warning for each part that best effort leaves out. A section may be nil.
func Layers(abi landlock.ABI, annotations map[string]string, sections ...*Landlock,
) (layers []Layer, warnings []string, err error) {
	add := func(layer Layer, warning string) {
		if !layer.Rules.IsZero() {
			layers = append(layers, layer)
		}
		if warning != "" {
			warnings = append(warnings, warning)
		}
	}
	for _, section := range sections {
		if section == nil {
			continue
		}
		rules, warning, err := section.Fit(abi)
		if err != nil {
			return nil, nil, err
		}
		add(Layer{Rules: rules}, warning)
	}
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if !strings.HasPrefix(key, AnnotationPrefix) {
			continue
		}
		layer, warning, err := annotationLayer(key, annotations[key], abi)
		if err != nil {
			return nil, nil, fmt.Errorf("annotation %s: %w", key, err)
		}
		add(layer, warning)
	}
	return layers, warnings, nil
}

func annotationLayer(key, value string, abi landlock.ABI) (layer Layer, warning string, err error) {
	switch key {
	case AnnotationLandlock:
		var section Landlock
		if err := textfile.UnmarshalJSON([]byte(value), &section); err != nil {
			return layer, "", err
		}
		layer.Rules, warning, err = section.Fit(abi)
		return layer, warning, err
	case AnnotationWritable:
		return writableLayer(value, abi)
	default:
		// A misspelt key must not leave a pod unconfined.
		return layer, "", fmt.Errorf("unknown; cordon reads %s and %s", AnnotationLandlock, AnnotationWritable)
	}
}

func writableLayer(list string, abi landlock.ABI) (layer Layer, warning string, err error) {
	writes := landlock.Names(landlock.Write)
	grant := LandlockPaths{AllowedAccess: writes}
	for entry := range strings.SplitSeq(list, ",") {
		entry = strings.TrimSpace(entry)
		if path.IsAbs(entry) {
			grant.Paths = append(grant.Paths, entry)
		} else if entry != "" {
			return layer, "", fmt.Errorf("%q is not an absolute path; write the list like /tmp,/data", entry)
		}
	}
	if abi == 0 {
		return layer, "", errors.New("this kernel has no Landlock; add landlock to its lsm= boot parameter")
	}
	section := Landlock{
		HandledAccess: LandlockHandled{FS: writes},
		Rules:         LandlockRules{PathBeneath: []LandlockPaths{grant}},
	}
	layer.Streams = true
	layer.Rules, warning, err = section.Fit(abi)
	for _, device := range harmlessDevices {
		rule := landlock.PathRule{Path: device, Access: landlock.WriteFile, IfMissing: landlock.MissingIsFine}
		layer.Rules.Paths = append(layer.Rules.Paths, rule)
	}
	return layer, warning, err
}
