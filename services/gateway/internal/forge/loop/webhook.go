package loop

import (
	"cmp"
	"crypto/subtle"
	"io"
	"net/http"
	"strings"

	"github.com/google/go-github/v93/github"
	"github.com/tidwall/gjson"
)

// maxWebhook is in bytes. GitHub sends no larger one.
const maxWebhook = 25 << 20

// Webhook takes a forge's calls that show the secret. It believes nothing in them, and only has the repository polled at once.
func (l *Loop) Webhook(secret string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxWebhook))
		if err != nil {
			http.Error(w, "the body is too large, or cut short", http.StatusRequestEntityTooLarge)
			return
		}
		isSigned := github.ValidateSignature(r.Header.Get(github.SHA256SignatureHeader), body, []byte(secret)) == nil // Gitea's too
		hasToken := subtle.ConstantTimeCompare([]byte(r.Header.Get("X-Gitlab-Token")), []byte(secret)) == 1
		if !isSigned && !hasToken {
			http.Error(w, "the call does not show the secret of --forge-secret-file", http.StatusUnauthorized)
			return
		}
		if !gjson.ValidBytes(body) {
			http.Error(w, "set the webhook's content type to application/json", http.StatusUnsupportedMediaType)
			return
		}
		path := cmp.Or(gjson.GetBytes(body, "repository.full_name").Str, gjson.GetBytes(body, "project.path_with_namespace").Str)
		for _, repository := range l.Repositories {
			project, err := l.Remotes.Project(repository.URL)
			if err == nil && strings.EqualFold(project.Path, path) {
				_ = l.Store.Forges.Wake(project.CloneURL()) // or else the next poll finds it
			}
		}
		w.WriteHeader(http.StatusAccepted)
	})
}
