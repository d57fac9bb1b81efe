package env

import (
	"fmt"
	"testing"

	"github.com/cordon-sandbox/cordon/policy"
)

func TestManyVariablesTakeLinearWork(t *testing.T) {
	const count = 2000
	user, environ := policy.Env{Set: map[string]string{}}, []string(nil)
	for i := range count {
		// A name this long is allocated wherever it is joined with "=".
		name := fmt.Sprintf("V%040d", i)
		user.Set[name], user.Pass = "new", append(user.Pass, name)
		environ = append(environ, name+"=old")
	}
	var built Result
	allocations := testing.AllocsPerRun(1, func() {
		built, _ = NewRules(policy.Policy{Env: user}, "linux").Build(Command{Environ: environ})
	})
	if len(built.Environ) != count || Get(built.Environ, user.Pass[7]) != "new" || allocations > 4*count {
		t.Errorf("%d variables took %v allocations, and gave %d", count, allocations, len(built.Environ))
	}
}
