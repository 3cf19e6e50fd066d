package forge

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"strings"
)

// GitHub has a field for a draft. The other two go by the start of its title, and Gitea's operator can choose another.
var draftPrefixes = map[string]string{GitLab: "Draft: ", Gitea: "WIP: "}

// draftMark matches the starts that either takes by default.
var draftMark = regexp.MustCompile(`(?i)^\s*(draft:|\[draft\]|\(draft\)|wip:|\[wip\])\s*`)

// MarkReady makes an ordinary pull request of a draft.
func (p Project) MarkReady(ctx context.Context, url string) error {
	found, err := p.Read(ctx, url)
	if err != nil || !found.Draft {
		return err
	}
	if p.Kind == GitHub {
		return p.markReadyOnGitHub(ctx, found.nodeID)
	}
	title := draftMark.ReplaceAllString(found.Title, "")
	return p.edit(ctx, url, change{title: &title})
}

// markReadyOnGitHub uses GraphQL, as the REST API has no call for it.
func (p Project) markReadyOnGitHub(ctx context.Context, nodeID string) error {
	client, err := p.gitHubClient()
	if err != nil {
		return err
	}
	const mutation = `mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }`
	address := strings.TrimSuffix(client.BaseURL(), "v3/") + "graphql" // an own server's REST API is at /api/v3/
	query := map[string]any{"query": mutation, "variables": map[string]string{"id": nodeID}}
	request, err := client.NewRequest(ctx, http.MethodPost, address, query)
	if err != nil {
		return err
	}
	var answer struct{ Errors []struct{ Message string } }
	if _, err := client.Do(request, &answer); err != nil {
		return err
	}
	if len(answer.Errors) > 0 { // they come with the status 200
		return errors.New(answer.Errors[0].Message)
	}
	return nil
}
