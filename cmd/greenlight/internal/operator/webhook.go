package operator

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/spf13/pflag"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	"github.com/greenlight/greenlight/services/gateway"
)

// Webhook holds the flags of the webhook.
type Webhook struct {
	address, secretFile, format string
}

// Define adds the flags.
func (w *Webhook) Define(flags *pflag.FlagSet) {
	flags.StringVar(&w.address, "webhook", "", "a `URL` to call when a run waits or has ended")
	flags.StringVar(&w.secretFile, "webhook-secret-file", "", "a `file` with the secret that signs those calls")
	flags.Var(option.Choice(&w.format, "run", "slack"), "webhook-format",
		"what they hold: the whole run, or only a sentence and a link, for Slack or Mattermost (default run)")
}

// Read checks the flags, and reads the secret. A chat checks no signature, so needs none.
func (w *Webhook) Read() (hook gateway.Webhook, err error) {
	if w.address == "" {
		return hook, nil
	}
	hook = gateway.Webhook{URL: w.address, Chat: w.format == "slack"}
	parsed, err := url.Parse(w.address)
	isWebAddress := err == nil && parsed.Host != "" && (parsed.Scheme == "http" || parsed.Scheme == "https")
	if !isWebAddress || w.secretFile == "" && !hook.Chat {
		return hook, errors.New("--webhook must be an http or https URL, and needs --webhook-secret-file or --webhook-format slack")
	}
	if w.secretFile == "" {
		return hook, nil
	}
	hook.Key, err = readWebhookKey(w.secretFile)
	if err != nil {
		return hook, fmt.Errorf("--webhook-secret-file: %w", err)
	}
	return hook, nil
}

func readWebhookKey(file string) ([]byte, error) {
	secret, err := option.ReadToken(file)
	if err != nil {
		return nil, err
	}
	encoded, isEncoded := strings.CutPrefix(secret, "whsec_") // as Standard Webhooks writes a key
	if !isEncoded {
		return []byte(secret), nil
	}
	key, err := base64.StdEncoding.DecodeString(encoded)
	if err == nil && len(key) == 0 {
		return nil, errors.New("it holds no key after whsec_")
	}
	return key, err
}
