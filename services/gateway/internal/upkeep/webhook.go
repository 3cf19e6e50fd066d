package upkeep

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/internal/web/links"
)

var webhookClient = &http.Client{
	Timeout:       15 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// A Webhook is called when a run waits or has ended. Calls are signed as Standard Webhooks lays down.
type Webhook struct {
	URL string
	Key []byte
	// Chat sends only a sentence and a link, as Slack and Mattermost take them.
	Chat bool
	// PageURL is that of the review page, or empty.
	PageURL string
}

func (w Webhook) post(ctx context.Context, run *pb.Run) error {
	body, err := w.body(run)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.URL, bytes.NewReader(body))
	if err != nil {
		return err
	}
	id := fmt.Sprintf("%s-%d", run.GetId(), run.GetUpdateTime().AsTime().UnixMicro())
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Webhook-Id", id)
	request.Header.Set("Webhook-Timestamp", timestamp)
	if len(w.Key) > 0 {
		request.Header.Set("Webhook-Signature", w.sign(id, timestamp, body))
	}

	response, err := webhookClient.Do(request)
	if err != nil {
		return fmt.Errorf("the webhook does not answer: %w", errors.Unwrap(err)) // without the URL, which may be a secret
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the webhook answered %s", response.Status)
	}
	return nil
}

func (w Webhook) sign(id, timestamp string, body []byte) string {
	signature := hmac.New(sha256.New, w.Key)
	_, _ = fmt.Fprintf(signature, "%s.%s.%s", id, timestamp, body)
	return "v1," + base64.StdEncoding.EncodeToString(signature.Sum(nil))
}

func (w Webhook) body(run *pb.Run) ([]byte, error) {
	text, link := report.Notice(run), ""
	if w.PageURL != "" {
		link = w.PageURL + links.Run(run.GetId())
	}
	if w.Chat {
		return json.Marshal(map[string]string{"text": strings.TrimSpace(text + "\n" + link)})
	}
	kind := "run.waiting"
	if runs.Final(run) {
		kind = "run.ended"
	}
	data, err := protojson.Marshal(withoutValues(run))
	if err != nil {
		return nil, err
	}
	notice := map[string]any{"type": kind, "timestamp": run.GetUpdateTime().AsTime(), "text": text, "data": json.RawMessage(data)}
	if link != "" {
		notice["url"] = link
	}
	return json.Marshal(notice)
}

// withoutValues blanks a run's variables. People put passwords there, and a notice often ends up in a chat.
func withoutValues(run *pb.Run) *pb.Run {
	run = proto.CloneOf(run)
	blank := func(variables map[string]string) {
		for name := range variables {
			variables[name] = ""
		}
	}
	for _, environment := range []*pb.Environment{run.GetSpec().GetEnvironment(), run.GetSpec().GetDevContainer().GetFallback()} {
		blank(environment.GetEnv())
		blank(environment.GetBuild().GetArgs())
		for _, service := range environment.GetServices() {
			blank(service.GetEnv())
		}
	}
	return run
}
