package plan

import (
	"errors"
	"fmt"
	"os"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
)

// addReview lists, in a finished Plan, the rules whose writes go into a change set.
func (p *Plan) addReview() error {
	if p.Rules[0].Access == Write {
		return errors.New("the root cannot be overlaid; name the folders to write")
	}
	mounts := hostfs.MountPoints()
	for _, rule := range p.Rules.Boundaries() {
		if rule.Access != Write || rule.Kind == KindState {
			continue
		}
		if err := checkReviewable(rule, mounts); err != nil {
			return err
		}
		p.Reviewed = append(p.Reviewed, rule)
	}
	if len(p.Reviewed) == 0 {
		return nil
	}
	if p.State == "" {
		return errors.New("cordon has no folder to keep the changes in; " + moveStateDir)
	}
	p.ChangeSet = p.State.NewChangeSet()
	p.FlagNeeds = append(p.FlagNeeds, Need{Feature: FeatureReview, Level: Essential, Reason: "--review"})
	return nil
}

func checkReviewable(rule Rule, mounts []string) error {
	info, err := os.Lstat(rule.Path)
	if err != nil {
		return err
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is neither a file nor a folder, so writes to it cannot be held back", rule.Path)
	}
	for _, mount := range mounts {
		if mount != rule.Path && paths.Within(mount, rule.Path) {
			return fmt.Errorf("%s cannot be overlaid, since %s is mounted in it; name narrower folders",
				rule.Path, mount)
		}
	}
	if rule.actsAsOwner() {
		return fmt.Errorf("%s is another user's; run cordon as its owner", rule.Path)
	}
	return nil
}

// IsReviewed reports whether a rule is among Reviewed.
func (p *Plan) IsReviewed(rule Rule) bool { return p.Reviewed.has(rule.Path) && rule.Access == Write }
