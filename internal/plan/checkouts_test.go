//go:build unix

package plan

import (
	"os"
	"reflect"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
)

func TestDeniedCheckoutsGroupsTheDenials(t *testing.T) {
	home := t.TempDir()
	for _, top := range []string{"", "/p", "/p/lib"} {
		testhost.Must(t, os.MkdirAll(home+top+"/.git/HEAD", 0o755))
	}
	rules := ruleSet{}
	rules.add(Rule{Path: "/", Access: Read})
	for path, rule := range map[string]Rule{
		"/.ssh":            {Access: Deny},
		"/notes":           {Access: Deny, Origin: User},
		"/p":               {Access: Write},
		"/p/.git/secret":   {Access: Deny},
		"/p/socket":        {Access: Deny, Kind: KindHostSocket},
		"/p/a":             {Access: Deny},
		"/p/a/b":           {Access: Deny},
		"/p/a/b/open":      {Access: Write},
		"/p/a/b/open/shut": {Access: Deny},
		"/p/lib/key":       {Access: Deny},
		"/p/readable":      {Access: Read},
	} {
		rule.Path = home + path
		rules.add(rule)
	}
	p := Plan{Workspace: home + "/p", Rules: rules.sorted()}
	want := []DeniedCheckout{
		{Top: home, Denied: []string{"notes"}},
		{Top: home + "/p", Denied: []string{"a", "a/b/open/shut"}, Granted: []string{"a/b/open"}},
		{Top: home + "/p/lib", Denied: []string{"key"}},
	}
	if got := p.DeniedCheckouts(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
