package cli

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"

	"github.com/greenlight/greenlight/internal/runs"
)

// tlsFlags name PEM files for one side of a connection.
type tlsFlags struct{ ca, cert, key string }

// config reads the certificate again for each connection, so a renewed one needs no restart.
// The authorities vouch for the other side, whichever that is.
func (f tlsFlags) config() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if f.ca != "" {
		text, err := readText(f.ca)
		if config.RootCAs = x509.NewCertPool(); err != nil || !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, cmp.Or(err, fmt.Errorf("%s holds no certificate in PEM form", f.ca))
		}
		config.ClientCAs, config.ClientAuth = config.RootCAs, tls.RequireAndVerifyClientCert
	}
	if f.cert == "" && f.key == "" {
		return config, nil
	}
	config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return f.certificate() }
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return f.certificate() }
	_, err := f.certificate()
	return config, err
}

func (f tlsFlags) certificate() (*tls.Certificate, error) {
	if f.cert == "" {
		return nil, fmt.Errorf("the key %s needs its certificate", f.key)
	}
	certificate, err := readText(f.cert)
	key, keyErr := readText(cmp.Or(f.key, f.cert)) // one file may hold both
	if err := cmp.Or(err, keyErr); err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be used with the key in %s: %w", f.cert, cmp.Or(f.key, f.cert), err)
	}
	return &pair, nil
}

// readText reads a file as an editor saved it.
func readText(name string) ([]byte, error) {
	content, err := os.ReadFile(name)
	return []byte(runs.Decoded(string(content))), err
}
