package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// This file serves an agent's logins: their tokens, and their pages.

// methodBrowse asks the proxy to have the URL in the request's body opened on the host.
const methodBrowse = "BROWSE"

// maxPageURL bounds that.
const maxPageURL = 8 << 10

// useAccounts gives r the tokens of the accounts among known, and returns the names of those that it uses.
func (g *Gate) useAccounts(r *http.Request, route *route, known []string) (names []string, _ error) {
	for _, account := range g.Accounts {
		if !slices.Contains(known, account.Name) {
			continue
		}
		echoes, err := account.Reveal(r.Header)
		if err != nil {
			return nil, err
		}
		route.echoes = append(route.echoes, echoes...)
		if account.HasEndpointAt(route.Target) {
			request, err := newRequest(r, route.Target)
			if err != nil {
				return nil, fmt.Errorf("this host issues tokens, and the request is ambiguous, since %w", err)
			}
			if account.Issues(request) {
				route.issuer = account
			}
		}
		if len(echoes) > 0 || route.issuer == account {
			names = append(names, account.Name)
		}
	}
	return names, nil
}

// An exchanger leaves to an account the requests whose answers may hold its tokens.
type exchanger struct{ http.RoundTripper }

func (e exchanger) RoundTrip(r *http.Request) (*http.Response, error) {
	if issuer := routeOf(r.Context()).issuer; issuer != nil {
		return issuer.Exchange(r, e.RoundTripper.RoundTrip)
	}
	return e.RoundTripper.RoundTrip(r)
}

func (p *Proxy) serveBrowse(w http.ResponseWriter, r *http.Request) {
	address, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxPageURL))
	switch {
	case p.OpenPage == nil, !p.isLogin(r.Header.Get("Proxy-Authorization")):
		err = errors.New("this sandbox cannot open a page")
	case err == nil:
		err = p.OpenPage(string(address))
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusForbidden)
	}
}

// Browse runs in a sandbox, and asks the proxy at proxyURL to have a page opened.
func Browse(proxyURL, page string) error {
	proxy, err := url.Parse(proxyURL)
	if err != nil || proxy.Host == "" {
		return errors.New("no page can be opened, since https_proxy does not name cordon's proxy")
	}
	// The URL is well-formed, and only the proxy sees it.
	request, _ := http.NewRequest(methodBrowse, "http://localhost/", strings.NewReader(page))
	response, err := (&http.Transport{Proxy: http.ProxyURL(proxy)}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		return nil
	}
	reason, _ := io.ReadAll(io.LimitReader(response.Body, maxPageURL)) // The status says enough.
	return errors.New(cmp.Or(strings.TrimSpace(string(reason)), response.Status))
}
