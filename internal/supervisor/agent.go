package supervisor

import (
	"github.com/cordon-sandbox/cordon/internal/agent/login"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan"
)

// prepareAgent brings an agent's folder up to date, before a sandbox is given it.
func prepareAgent(agent plan.Agent, vault *plan.Vault) error {
	if agent.Name == "" {
		return nil
	}
	setup := vault.Agent
	// The tokens must have left the seed before that is copied.
	for _, account := range setup.Accounts {
		if err := account.Import(setup.Contents.Seed); err != nil {
			return err
		}
	}
	if err := agent.Folder.Sync(setup.Contents); err != nil {
		return err
	}
	for _, account := range setup.Accounts {
		if err := account.Sync(vault.Secrets.All()); err != nil {
			return err
		}
	}
	return nil
}

// serveLogins opens an agent's login pages, and keeps the logins that it makes. It needs the router.
func (in *Instance) serveLogins(p *plan.Plan) {
	if p.Agent.Name == "" {
		return
	}
	setup := in.vault.Agent
	browser := &login.Browser{Pages: p.Agent.Pages, Path: setup.HostPath, Publish: in.router.PublishFor}
	browser.Opened = func(host string) { in.journal.tell(notice.LoginPageOpened(host)) }
	in.router.OpenPages(browser.Open)
	for _, account := range setup.Accounts {
		account.LoggedIn = func(isShared bool) { in.journal.tell(notice.LoggedIn(p.Agent.Name, isShared)) }
	}
	in.onClose(func(rec *Recorder) {
		for _, account := range setup.Accounts {
			account.Wait()
			if err := account.Sync(in.vault.Secrets.All()); err != nil {
				rec.Notice(notice.LoginNotKept(p.Agent.Name, err))
			}
		}
	})
}
