package operator

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/host"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	"github.com/greenlight/greenlight/internal/project"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/services/executor"
	"github.com/greenlight/greenlight/services/gateway"
)

// These read the files that executors and gateways are given.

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
	bundle, err := os.ReadFile(o.sandboxCA)
	if err != nil {
		return fmt.Errorf("--sandbox-ca: %w", err)
	}
	config.Provisions.Certificates = parseCertificates([]byte(prose.Decoded(string(bundle))))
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
			content, err := os.ReadFile(file)
			if err != nil { // the file is not named, as its name may be the secret itself
				return fmt.Errorf("--setup-secret %s: its file cannot be read; give NAME=FILE, or NAME of a variable", name)
			}
			secret = prose.Decoded(string(content))
		}
		config.Secrets[name] = strings.TrimSpace(secret)
		if len(config.Secrets[name]) < minSecretSize || len(secret) > maxSecretSize {
			return fmt.Errorf("--setup-secret %s is not set, or is not from 8 bytes to 64 KiB long", name)
		}
	}
	return nil
}

func (o *Flags) readGitHosts(config *host.Config) error {
	if o.GitTimeout <= 0 {
		return errors.New("--git-timeout must be a time above 0, such as 2m")
	}
	config.Gateway.GitTimeout = o.GitTimeout
	config.Gateway.Hosts = gateway.PublicHosts()
	for _, text := range o.gitTokens {
		address, file, _ := strings.Cut(text, "=")
		at, err := config.Gateway.Hosts.At(address)
		if err == nil {
			at.TokenFile, err = option.RotatingToken(file)
		}
		if errors.Is(err, fs.ErrNotExist) { // not named: it may be the token itself
			return errors.New("--git-token: there is no such file; give HOST=FILE, with the token in the file")
		}
		if err != nil {
			return fmt.Errorf("--git-token: %w", err)
		}
	}
	for _, text := range o.forges {
		address, kind, _ := strings.Cut(text, "=")
		at, err := config.Gateway.Hosts.At(address)
		if err == nil {
			err = option.Choice(&at.Kind, gateway.GitHub, gateway.GitLab, gateway.Gitea).Set(kind)
		}
		if err != nil {
			return fmt.Errorf("--forge %s: %w", text, err)
		}
	}
	return nil
}
