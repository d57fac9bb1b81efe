// Package trust has the certificate authority with which the proxy opens TLS, and the files that make
// a sandbox's programs trust it.
package trust

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"sync"
	"time"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
)

const (
	// lifetime outlasts a named sandbox, and is within what every client accepts.
	lifetime = 365 * 24 * time.Hour
	// maxLeaves bounds the certificates that are kept, since a wildcard has any number of names.
	maxLeaves = 1000
)

// An Authority serves one sandbox. Its keys never leave this process's memory.
type Authority struct {
	certificate  *x509.Certificate
	key, leafKey *ecdsa.PrivateKey
	// known are the certificates that the host's programs trust, in DER.
	known [][]byte
	// Roots returns those by which a server is verified.
	Roots func() *x509.CertPool
	// Files returns what a program needs in order to trust both the host's authorities and this one.
	Files func() []File

	mu     sync.Mutex
	leaves map[hostrule.Host]*tls.Certificate
}

// NewAuthority makes a new one. ownFiles hold the certificates, in PEM, that the user trusts besides the system's.
func NewAuthority(ownFiles []string) (*Authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	a := &Authority{key: key, leaves: map[hostrule.Host]*tls.Certificate{}}
	if a.leafKey, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		// A sandbox inside another trusts both authorities, which must not share a name.
		Subject:   pkix.Name{CommonName: "cordon sandbox " + rand.Text()[:10]},
		NotBefore: time.Now().Add(-24 * time.Hour),
		NotAfter:  time.Now().Add(lifetime),
		KeyUsage:  x509.KeyUsageCertSign,
		IsCA:      true, BasicConstraintsValid: true, MaxPathLenZero: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	if a.certificate, err = x509.ParseCertificate(der); err != nil {
		return nil, err
	}
	a.known = readCertificates(append(systemFile(), ownFiles...))
	a.Roots = sync.OnceValue(a.roots)
	a.Files = sync.OnceValue(a.files)
	return a, nil
}

func (a *Authority) roots() *x509.CertPool {
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	for _, der := range a.known {
		if certificate, err := x509.ParseCertificate(der); err == nil {
			pool.AddCert(certificate)
		}
	}
	return pool
}

// Leaf returns a certificate for one host.
func (a *Authority) Leaf(host hostrule.Host) (*tls.Certificate, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if leaf := a.leaves[host]; leaf != nil {
		return leaf, nil
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{Organization: []string{"cordon"}},
		NotBefore:   a.certificate.NotBefore,
		NotAfter:    a.certificate.NotAfter,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	switch {
	case host.IsLocalhost():
		// A client that comes without the proxy may have used any of the loopback's names.
		template.DNSNames = []string{hostrule.Localhost}
		template.IPAddresses = []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback}
	case host.Name != "":
		template.DNSNames = []string{host.Name}
	default:
		template.IPAddresses = []net.IP{host.Addr.AsSlice()}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.certificate, a.leafKey.Public(), a.key)
	if err != nil {
		return nil, err
	}
	if len(a.leaves) == maxLeaves {
		clear(a.leaves)
	}
	a.leaves[host] = &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: a.leafKey}
	return a.leaves[host], nil
}
