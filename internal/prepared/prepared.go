// Package prepared is how a prepared command line carries its sandbox, with no file.
// The program that prepares and the binary that runs may be of different releases,
// so an Order only grows.
package prepared

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/plan/credential"
	"github.com/cordon-sandbox/cordon/policy"
)

// Flag takes an Order, as JSON.
const Flag = "prepared"

// An Order is the sandbox of a prepared command.
type Order struct {
	Policy      policy.Policy `json:"policy"`
	PolicyFiles []string      `json:"policy_files,omitempty"`
	// Own replaces cordon's own environment. That is spawned with the request's, which must
	// not say where the user's policy, the credential stores or the next proxy are.
	Own []string `json:"own"`
}

// OwnVariables returns those of environ that cordon may go by, and that are fit for a command line.
func OwnVariables(environ []string) (own []string) {
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		first := append(filepath.SplitList(value), "")[0]
		matters := filepath.IsAbs(first) || strings.HasPrefix(name, "CORDON_") || strings.HasSuffix(strings.ToUpper(name), "_PROXY")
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

// Adopt reads an Order, and gives this process its environment.
func Adopt(text string) (Order, error) {
	var order Order
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&order); err != nil {
		return order, fmt.Errorf("--%s: %w; prepare the command again", Flag, err)
	}
	os.Clearenv()
	for _, entry := range order.Own {
		name, value, _ := strings.Cut(entry, "=")
		if err := os.Setenv(name, value); err != nil {
			return order, fmt.Errorf("--%s: %q: %w", Flag, name, err)
		}
	}
	return order, nil
}
