package operator

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/host"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	"github.com/greenlight/greenlight/internal/project"
	"github.com/greenlight/greenlight/services/executor"
)

// These read the files that executors are given.

func (o *Flags) readProvisions(config *host.Config) (err error) {
	if _, err := project.Variables(o.sandboxEnv); err != nil {
		return fmt.Errorf("--sandbox-env: %w", err)
	}
	config.Provisions = executor.Provisions{Env: o.sandboxEnv, Files: map[string][]byte{}}
	for _, text := range o.sandboxFiles {
		inside, name, _ := strings.Cut(text, "=")
		if !path.IsAbs(inside) || name == "" {
			return fmt.Errorf("--sandbox-file %q is not PATH=FILE, such as /root/.m2/settings.xml=settings.xml", text)
		}
		config.Provisions.Files[path.Clean(inside)], err = os.ReadFile(name)
		if err != nil {
			return fmt.Errorf("--sandbox-file: %w", err)
		}
	}
	if o.sandboxCA == "" {
		return nil
	}
	bundle, err := option.ReadText(o.sandboxCA)
	if err != nil {
		return fmt.Errorf("--sandbox-ca: %w", err)
	}
	config.Provisions.Certificates = parseCertificates(bundle)
	if len(config.Provisions.Certificates) == 0 {
		return fmt.Errorf("--sandbox-ca: %s holds no certificate in PEM form", o.sandboxCA)
	}
	return nil
}

// parseCertificates skips the PEM blocks that are not certificates.
func parseCertificates(text []byte) []*x509.Certificate {
	var certificates []*x509.Certificate
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			certificates = append(certificates, certificate)
		}
	}
	return certificates
}

// The bounds of a setup secret, in bytes. A shorter one would be found everywhere.
const (
	minSecretSize = 8
	maxSecretSize = 64 << 10
)

func (o *Flags) readSecrets(config *host.Config) error {
	config.Secrets = map[string]string{}
	for _, text := range o.secrets {
		name, file, inFile := strings.Cut(text, "=")
		secret := os.Getenv(name)
		if inFile {
			content, err := option.ReadText(file)
			if err != nil { // the file is not named, as its name may be the secret itself
				return fmt.Errorf("--setup-secret %s: its file cannot be read; give NAME=FILE, or NAME of a variable", name)
			}
			secret = string(content)
		}
		config.Secrets[name] = strings.TrimSpace(secret)
		if len(config.Secrets[name]) < minSecretSize || len(secret) > maxSecretSize {
			return fmt.Errorf("--setup-secret %s is not set, or is not from 8 bytes to 64 KiB long", name)
		}
	}
	return nil
}
