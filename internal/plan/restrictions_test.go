//go:build linux

package plan

import (
	"testing"

	"github.com/cordon-sandbox/cordon/policy"
)

func TestADeniedNamePatternMatchesAtAnyDepth(t *testing.T) {
	w := newWorld(t, "home/project/top.pem", "home/project/a/b/deep.pem", "home/project/a/b/deep.txt",
		"beside.pem")
	w.expect(w.resolve(policy.Policy{Files: policy.Files{Deny: []string{"*.pem"}, Read: []string{"*.txt"}}}),
		map[string]Access{
			"home/project/top.pem": Deny, "home/project/a/b/deep.pem": Deny,
			"home/project/a/b/deep.txt": Write, "beside.pem": Read,
		})
	w.expect(w.resolve(policy.Policy{Files: policy.Files{Deny: []string{"./*.pem"}}}),
		map[string]Access{"home/project/top.pem": Deny, "home/project/a/b/deep.pem": Write})
}
