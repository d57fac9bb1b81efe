package plan

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

// holdBack lists, in a finished Plan, each place at which writing begins.
func (r *resolver) holdBack() error {
	p := &r.plan
	if p.Rules[0].Access == Write {
		return errors.New("the root cannot be overlaid; name the folders to write")
	}
	mounts := mountPoints()
	for _, rule := range p.Rules.Boundaries() {
		if rule.Access != Write || rule.Kept {
			continue
		}
		info, err := os.Lstat(rule.Path)
		inner := slices.IndexFunc(mounts, func(mount string) bool { return mount != rule.Path && paths.Within(mount, rule.Path) })
		switch {
		case err != nil:
			return err
		case !info.IsDir() && !info.Mode().IsRegular():
			return fmt.Errorf("%s is neither a file nor a folder, so writes to it cannot be held back", rule.Path)
		case inner >= 0:
			return fmt.Errorf("%s cannot be overlaid, since %s is mounted in it; name narrower folders", rule.Path, mounts[inner])
		case rule.standsIn():
			return fmt.Errorf("%s is another user's; run cordon as its owner", rule.Path)
		}
		p.Reviewed = append(p.Reviewed, rule)
	}
	if len(p.Reviewed) == 0 {
		return nil
	}
	if p.State == "" {
		return errors.New("cordon has no folder to keep the changes in; point XDG_STATE_HOME at one that you can write")
	}
	p.ChangeSet = p.State.NewChangeSet()
	p.Demands = append(p.Demands, Need{Feature: FeatureReview, Weight: Core, Reason: "--review"})
	return nil
}

// Holds reports whether a rule is among Reviewed.
func (p *Plan) Holds(rule Rule) bool { return p.Reviewed.has(rule.Path) && rule.Access == Write }

// mountPoints is empty on a system that has no such list, and so no overlays.
func mountPoints() (points []string) {
	table, _ := os.ReadFile("/proc/self/mountinfo")
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	for line := range strings.Lines(string(table)) {
		if fields := strings.Split(line, " "); len(fields) > 4 {
			points = append(points, unescape.Replace(fields[4]))
		}
	}
	return points
}
