package login

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
)

const (
	// maxPages keeps a command from filling the user's browser.
	maxPages = 10
	// callbackTime is how long the browser can reach the port at which the agent waits for a login.
	callbackTime  = 15 * time.Minute
	firstFreePort = 1024
)

// A Browser opens login pages on the host. Any goroutine may use it.
type Browser struct {
	// Pages are all that it opens.
	Pages []hostrule.RequestRule
	// Path holds the directories in which to look for the user's browser.
	Path string
	// Publish lets the browser reach a port of the sandbox, and Opened is told of each page's host.
	Publish func(port uint16, duration time.Duration) error
	Opened  func(host string)

	mu        sync.Mutex
	count     int
	published map[uint16]time.Time
}

// Open shows a page that a command has named.
func (b *Browser) Open(address string) error {
	page, err := b.check(address)
	if err != nil {
		return err
	}
	program := b.program()
	b.mu.Lock()
	defer b.mu.Unlock()
	switch b.count++; {
	case program == "":
		return errors.New("the host has no browser; open the page by hand, or set BROWSER")
	case b.count > maxPages:
		return fmt.Errorf("a sandbox can have %d pages opened", maxPages)
	}
	if err := b.awaitCallback(page.Query().Get("redirect_uri")); err != nil {
		return err
	}
	cmd := exec.Command(program, page.String()) //nolint:noctx // A browser outlives the sandbox.
	cmd.Dir, cmd.Env = "/", append(os.Environ(), "PATH="+b.Path)
	if err := cmd.Start(); err != nil {
		return err
	}
	go cmd.Wait() //nolint:errcheck // The agent shows the address too.
	b.Opened(page.Host)
	return nil
}

// check admits no character on which a browser could differ from package url, or a script that starts one could trip.
func (b *Browser) check(address string) (*url.URL, error) {
	isOdd := func(c rune) bool { return c <= ' ' || c > unicode.MaxASCII-1 || strings.ContainsRune("\"'`\\$<>|;", c) }
	page, err := url.Parse(address)
	if err == nil && page.Scheme == "https" && page.User == nil && !strings.ContainsFunc(address, isOdd) {
		port := page.Port()
		if port == "" {
			port = "443"
		}
		target, targetErr := hostrule.ParseTarget(page.Hostname(), port)
		path, pathErr := hostrule.ParsePath(page.EscapedPath())
		request := hostrule.Request{Target: target, Method: "GET", Path: path}
		if targetErr == nil && pathErr == nil && request.IsIn(b.Pages) {
			return page, nil
		}
	}
	return nil, errors.New("only the agent's login page opens on the host; open this one by hand")
}

// program returns the path of the user's browser, or "".
func (b *Browser) program() string {
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	for _, name := range append(filepath.SplitList(os.Getenv("BROWSER")), opener, "wslview") {
		dirs := filepath.SplitList(b.Path)
		if filepath.IsAbs(name) {
			dirs = []string{""}
		}
		for _, dir := range dirs {
			if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
				return path
			}
		}
	}
	return ""
}

// awaitCallback publishes the port of the loopback that a login page will send the browser to, if there is one.
func (b *Browser) awaitCallback(redirect string) error {
	callback, err := url.Parse(redirect)
	if err != nil {
		return nil //nolint:nilerr // The vendor refuses it.
	}
	target, err := hostrule.ParseTarget(callback.Hostname(), callback.Port())
	if err != nil || !target.IsLocalhost() || time.Since(b.published[target.Port]) < callbackTime {
		return nil //nolint:nilerr // The page shows a code instead.
	}
	if target.Port < firstFreePort {
		return fmt.Errorf("a login cannot come back to port %d", target.Port)
	}
	if err := b.Publish(target.Port, callbackTime); err != nil {
		return fmt.Errorf("the login comes back to the host's port %d: %w", target.Port, err)
	}
	if b.published == nil {
		b.published = map[uint16]time.Time{}
	}
	b.published[target.Port] = time.Now()
	return nil
}
