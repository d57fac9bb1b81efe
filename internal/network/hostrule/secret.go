package hostrule

import (
	"errors"
	"fmt"
	"strings"
)

// A SecretRule says which hosts get the secret that has a name.
type SecretRule struct {
	Name string
	Host Rule
	// IsAgents marks a coding agent's key or login. Such a rule does not allow its host, and git does not use it.
	IsAgents bool
}

// ParseSecret accepts NAME@HOST[:PORT]. No error repeats the name, since a key may have been put in its place.
func ParseSecret(pattern string) (r SecretRule, err error) {
	name, host, found := strings.Cut(pattern, "@")
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"
	if !found || name == "" || strings.Trim(name, letters+"0123456789") != "" || !strings.Contains(letters, name[:1]) {
		return r, errors.New("a secret is a variable's name and a host, as in API_TOKEN@api.example.com, " +
			"and never its value")
	}
	if strings.HasPrefix(host, "@") {
		return r, fmt.Errorf("a secret goes to hosts that are named one by one, and not to the group %.40s", host)
	}
	r.Name = name
	r.Host, err = Parse(host)
	return r, err
}

// String returns the pattern.
func (r SecretRule) String() string { return r.Name + "@" + r.Host.String() }

// MayBeInClear reports whether the secret may travel without TLS, to a private address. The port must
// be written, since otherwise 80 would come with 443.
func (r SecretRule) MayBeInClear() bool { return r.Host.port != 0 && r.Host.port != 443 }
