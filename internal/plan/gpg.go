package plan

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/untrusted"
	"github.com/cordon-sandbox/cordon/internal/plan/env"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
)

// GPGHomeName is that of the directory, beside the files of Routes.Trust, which has a Plan's GPGHome.
const GPGHomeName = "gnupg"

// A gpgAgent is what the host's GnuPG has said of itself.
type gpgAgent struct {
	// socket is the restricted one, which signs and decrypts, but exports no key.
	socket string
	home   []Copy
}

// allowGPGAgent gives gpg a home of its own, with the public keys and a way to the user's agent.
func (r *resolver) allowGPGAgent() (err error) {
	vault := r.options.Vault
	if vault.gpg == nil {
		if vault.gpg, err = r.findGPGAgent(); err != nil {
			return err
		}
	}
	r.plan.GPGHome = vault.gpg.home
	if !vault.RunsCommands && !exists(vault.gpg.socket) {
		return nil
	}
	if err := r.allowSocket(vault.gpg.socket, "--allow-gpg-agent"); err != nil {
		return fmt.Errorf("%s: %w; gpg-agent.conf must not turn extra-socket off", vault.gpg.socket, err)
	}
	return nil
}

func (r *resolver) findGPGAgent() (*gpgAgent, error) {
	if r.host.System == hostfs.Windows {
		return nil, errors.New("it does not work on Windows")
	}
	listed, err := r.runOnHost("gpgconf --list-dirs")
	if err != nil {
		return nil, fmt.Errorf("ask gpgconf for GnuPG's folders: %w", err)
	}
	home, homeErr := url.PathUnescape(settingIn(listed, "homedir"))
	socket, socketErr := url.PathUnescape(settingIn(listed, "agent-extra-socket"))
	loc, locErr := hostfs.LocateDir(home)
	if err := errors.Join(homeErr, socketErr, locErr); err != nil {
		return nil, fmt.Errorf("GnuPG has no home folder: %w", err)
	}
	if r.rules.at(loc.Path).Access == Write || !r.trusts(loc) {
		return nil, fmt.Errorf("a command can write %s, and so choose what GnuPG runs outside", loc.Path)
	}
	export := "gpg --batch --no-autostart --export --export-options export-minimal"
	if r.options.Vault.RunsCommands {
		export = "gpgconf --launch gpg-agent && gpg --batch --export --export-options export-minimal"
	}
	keys, err := r.runOnHost(export)
	if err != nil {
		return nil, fmt.Errorf("export the public keys: %w", err)
	}
	return &gpgAgent{socket: socket, home: []Copy{
		{Name: "pubring.gpg", Text: keys},
		{Name: "gpg.conf", Text: "no-autostart\n" + defaultGPGKeys(loc.Path)},
		// This is libassuan's form of a link to a socket.
		{Name: "S.gpg-agent", Text: "%Assuan%\nsocket=" + socket + "\n"},
	}}, nil
}

// defaultGPGKeys returns the lines of gpg.conf that choose a key. Others may hold a passphrase.
func defaultGPGKeys(home string) string {
	text, _ := untrusted.Read(filepath.Join(home, "gpg.conf")) // Most users have none.
	var kept strings.Builder
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 1 && (words[0] == "default-key" || words[0] == "local-user") {
			kept.WriteString(strings.Join(words, " ") + "\n")
		}
	}
	return kept.String()
}

// ProvidedEnviron returns environ with the variables that lead to the files which a backend has put in dir.
func (p *Plan) ProvidedEnviron(environ []string, dir string) []string {
	if len(p.GPGHome) > 0 {
		environ = env.Set(environ, "GNUPGHOME", filepath.Join(dir, GPGHomeName))
	}
	return p.TrustEnviron(environ, dir)
}
