package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/cordon-sandbox/cordon/internal/base/textfile"
	"github.com/cordon-sandbox/cordon/internal/base/untrusted"
	"github.com/cordon-sandbox/cordon/internal/network/secret"
	"github.com/cordon-sandbox/cordon/internal/network/trust"
	"github.com/cordon-sandbox/cordon/internal/plan/credential"
	"github.com/cordon-sandbox/cordon/internal/plan/env"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
)

const (
	// A shorter secret would be found by chance in what a host sends, and replacing it would damage that.
	minSecret, maxSecret = 8, 16 << 10
	maxSecrets           = 256
	// secretTimeout leaves a person time to unlock a password manager.
	secretTimeout = 2 * time.Minute
)

// A Vault holds what Resolve reads or makes for a sandbox, and what must stay out of its Plan.
// Resolve fills it once, so each Plan of a named sandbox has the same stand-ins and authority.
type Vault struct {
	Secrets secret.Store
	// Authority is nil unless a host's TLS is opened.
	Authority *trust.Authority
	// RunsCommands lets Resolve run a command that prints a secret. Otherwise the Plan is only for show.
	RunsCommands bool
	// Agent is nil without one.
	Agent *AgentSetup
	// proxyPort and proxyLogin are set where the proxy listens on the host's loopback.
	proxyPort  uint16
	proxyLogin string
	gpg        *gpgAgent
}

// addSecrets reads each secret into the Vault, and gives the Plan its stand-in.
func (r *resolver) addSecrets() error {
	rules, err := parseEach("--secret", r.secrets.Secrets, parseSecret)
	if err != nil {
		return err
	}
	if len(rules) > maxSecrets {
		return fmt.Errorf("--secret is given %d times, and the limit is %d", len(rules), maxSecrets)
	}
	for _, rule := range rules {
		if env.Get(r.plan.StandIns, rule.Name) != "" {
			continue
		}
		s, err := r.loadSecret(rule.Name)
		if err != nil {
			return fmt.Errorf("--secret %s: %w", shownName(rule.Name), err)
		}
		r.plan.StandIns = append(r.plan.StandIns, s.Name+"="+s.StandIn)
	}
	if err := r.addAgentSecrets(); err != nil {
		return fmt.Errorf("agent %s: %w", r.plan.Agent.Name, err)
	}
	// Another variable may hold the same key.
	secrets := r.options.Vault.Secrets.All()
	r.options.Environ = secrets.HideAll(r.options.Environ)
	r.plan.envRules = r.plan.envRules.MapValues(secrets.Hide)
	return nil
}

// shownName leaves out a name that is likely the key itself, which a shell has put there.
func shownName(name string) string {
	if name != strings.ToUpper(name) && len(name) >= 20 || credential.InVariable("", name) {
		return "NAME"
	}
	return name
}

func (r *resolver) loadSecret(name string) (secret.Secret, error) {
	if _, isSet := r.policy.Env.Set[name]; isSet {
		return secret.Secret{}, errors.New("--env sets it too, and a secret never comes from a flag; drop that")
	}
	file, err := r.hideSecretFile(name)
	if err != nil {
		return secret.Secret{}, err
	}
	store := &r.options.Vault.Secrets
	if s, isKnown := store.All().Find(name); isKnown {
		return s, nil
	}
	value, err := r.readSecret(name, file)
	value = strings.TrimSpace(value)
	switch {
	case err != nil:
		return secret.Secret{}, err
	case value == "":
		return secret.Secret{}, errors.New("it has no value; export it, put it in the workspace's .env, " +
			"or name its source under net.secret_files or net.secret_commands in a policy")
	case checkSecret(value) != nil:
		return secret.Secret{}, checkSecret(value)
	}
	s := secret.New(name, value, credential.StandIn(name, value))
	store.Put(s)
	return s, nil
}

func checkSecret(value string) error {
	switch {
	case len(value) < minSecret || len(value) > maxSecret:
		return fmt.Errorf("its value must have from %d to %d bytes", minSecret, maxSecret)
	case strings.ContainsFunc(value, unicode.IsControl):
		return errors.New("its value holds a line break or a control character, as no header can")
	default:
		return nil
	}
}

// hideSecretFile denies the file that the policy names for a secret, and returns its real path, or "".
func (r *resolver) hideSecretFile(name string) (string, error) {
	written, isNamed := r.secrets.SecretFiles[name]
	if !isNamed {
		return "", nil
	}
	loc, err := r.host.Locate(written, r.workspace.Path)
	if err == nil {
		err = r.checkLinks(loc)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", written, err)
	}
	r.denyStore(loc.Path, "it holds the secret "+name)
	return loc.Path, nil
}

// readNamedSource reads a secret from its variable, or from the file or the command that a policy names.
func (r *resolver) readNamedSource(name, file string) (value string, hasSource bool, err error) {
	value = cmp.Or(env.Get(r.options.Environ, name), r.host.Variable(name))
	command, hasCommand := r.secrets.SecretCommands[name]
	switch {
	case value != "":
	case file != "":
		value, err = readText(file)
	case hasCommand:
		value, err = r.runSecretCommand(command)
	default:
		return "", false, nil
	}
	return value, true, err
}

// readSecret tries the workspace's .env last, since a command may have written that.
func (r *resolver) readSecret(name, file string) (string, error) {
	if value, hasSource, err := r.readNamedSource(name, file); hasSource {
		return value, err
	}
	if value := r.agentSetting(name); value != "" {
		return value, nil
	}
	loc, err := hostfs.LocateExisting(r.dotEnv())
	if err != nil || loc.IsDir() {
		return "", nil //nolint:nilerr // The caller says where a value may come from.
	}
	text, err := readText(loc.Path)
	return credential.Setting(text, name), err
}

func (r *resolver) dotEnv() string { return filepath.Join(r.workspace.Path, ".env") }

func readText(path string) (string, error) {
	text, err := untrusted.Read(path)
	if err != nil {
		return "", err
	}
	decoded, err := textfile.Decode([]byte(text))
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return string(decoded), nil
}

func (r *resolver) runSecretCommand(command string) (string, error) {
	if !r.options.Vault.RunsCommands {
		return "what its command would print", nil
	}
	return r.runOnHost(command)
}

// runOnHost takes neither its directory nor a program from where a sandbox can write.
func (r *resolver) runOnHost(command string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), secretTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	cmd.Dir = "/"
	// An empty PATH would mean the working directory, which is safe here.
	cmd.Env = env.Set(slices.Clone(r.host.Environ), "PATH", r.hostPath())
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", fmt.Errorf("its command failed (%w): %.200s", err, strings.TrimSpace(string(exit.Stderr)))
	}
	if errors.Is(err, exec.ErrWaitDelay) {
		err = nil // It has left an agent running.
	}
	return string(output), err
}

// hostPath returns PATH for a program that cordon runs on the host, without what a sandbox could have written.
func (r *resolver) hostPath() string {
	dirs := slices.DeleteFunc(filepath.SplitList(r.host.Variable("PATH")), func(dir string) bool {
		loc, err := hostfs.Locate(dir)
		return !filepath.IsAbs(dir) || err != nil || r.rules.at(loc.Path).Access == Write || !r.trusts(loc)
	})
	return strings.Join(dirs, string(filepath.ListSeparator))
}

// withStandIns is credential.WithStandIns, but gives each secret the stand-in that the proxy knows.
func (r *resolver) withStandIns(text string) (shown string, names []string) {
	shown, names = credential.WithStandIns(text)
	out := []byte(shown)
	for _, s := range r.options.Vault.Secrets.All() {
		// The file may have another key under that name.
		own := credential.Setting(text, s.Name)
		for _, known := range []secret.Secret{secret.New(s.Name, own, credential.StandIn(s.Name, own)), s} {
			if len(known.StandIn) >= minSecret && known.Overwrite(out, text) {
				names = append(names, s.Name)
			}
		}
	}
	return string(out), names
}

// requireHidden notes that a project's file must show its stand-ins, if it holds a secret. isStaged
// says that git has the file's text too.
func (r *resolver) requireHidden(path, text string, isStaged bool) {
	secrets := r.options.Vault.Secrets.All()
	shown, _ := redactDecoded(text, func(text string) (string, []string) { return secrets.Hide(text), nil })
	switch {
	case shown == text:
	case isStaged:
		r.secretErr = fmt.Errorf("--secret: %s holds the key, and a command can read it from git; "+
			"take the file out of git, or show it with --read", path)
	default:
		need := Need{Feature: FeatureStandIns, Level: Requested, Path: path, Reason: "--secret"}
		r.secretNeeds = append(r.secretNeeds, need)
	}
}

// hideSecrets takes the secrets out of the texts that the Plan shows.
func (r *resolver) hideSecrets() error {
	secrets := r.options.Vault.Secrets.All()
	if len(secrets) == 0 {
		return nil
	}
	r.standIn(r.dotEnv()) // Not every workspace has been searched.
	for path, rule := range r.rules {
		rule.Text = secrets.Hide(rule.Text)
		r.rules[path] = rule
	}
	for i, c := range r.plan.Copies {
		r.plan.Copies[i].Text = secrets.Hide(c.Text)
	}
	return r.secretErr
}
