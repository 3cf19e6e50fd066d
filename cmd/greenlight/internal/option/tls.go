package option

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
)

// TLS names the PEM files for one side of a connection.
type TLS struct{ CA, Cert, Key string }

// Config reads the certificate again for each connection, so a renewed one needs no restart.
// The authorities vouch for the other side, whichever that is.
func (f TLS) Config() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if f.CA != "" {
		text, err := ReadText(f.CA)
		if err != nil {
			return nil, err
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("%s holds no certificate in PEM form", f.CA)
		}
		config.ClientCAs = config.RootCAs
		config.ClientAuth = tls.RequireAndVerifyClientCert
	}
	if f.Cert == "" && f.Key == "" {
		return config, nil
	}
	config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return f.certificate() }
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return f.certificate() }
	_, err := f.certificate()
	return config, err
}

func (f TLS) certificate() (*tls.Certificate, error) {
	if f.Cert == "" {
		return nil, fmt.Errorf("the key %s needs its certificate", f.Key)
	}
	certificate, err := ReadText(f.Cert)
	key, keyErr := ReadText(cmp.Or(f.Key, f.Cert)) // one file may hold both
	if err := cmp.Or(err, keyErr); err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be used with the key in %s: %w", f.Cert, cmp.Or(f.Key, f.Cert), err)
	}
	return &pair, nil
}
