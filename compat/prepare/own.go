package prepare

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/plan/credential"
)

// ownVariables returns the variables in environ that may affect cordon itself. It leaves
// out credentials, since the result goes on a command line.
func ownVariables(environ []string) (own []string) {
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		list := filepath.SplitList(value)
		isPath := len(list) > 0 && filepath.IsAbs(list[0])
		matters := isPath || strings.HasPrefix(name, "CORDON_") || strings.HasSuffix(strings.ToUpper(name), "_PROXY")
		if matters && (!credential.InVariable(name, value) || exists(value)) {
			own = append(own, entry)
		}
	}
	return own
}

// exists tells the place of a secret, as in GOOGLE_APPLICATION_CREDENTIALS, from the secret.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
