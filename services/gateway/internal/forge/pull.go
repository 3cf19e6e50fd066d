package forge

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"strconv"
)

// A PullRequest asks to merge the branch Head, which is at Commit, into Base.
type PullRequest struct {
	Head, Commit, Base string
	// Fork is the path of the repository that has Head, if that is not the project itself.
	Fork        string
	Title, Body string
	// Draft asks for a draft. A forge may open an ordinary one all the same, which Read shows.
	Draft bool
}

// A change to a pull request leaves what is nil as it is.
type change struct {
	title, body *string
	open        *bool
}

// state is the forge's word for the state that the change asks for, or nil.
func (c change) state(open, closed string) *string {
	switch {
	case c.open == nil:
		return nil
	case *c.open:
		return &open
	}
	return &closed
}

// GitHub has a field for a draft. The other two go by the start of its title, and Gitea's operator can choose another.
var draftPrefixes = map[string]string{GitLab: "Draft: ", Gitea: "WIP: "}

// undrafted takes from a title the starts that either forge knows by default.
func undrafted(pull Pull) change {
	mark := regexp.MustCompile(`(?i)^\s*(draft:|\[draft\]|\(draft\)|wip:|\[wip\])\s*`)
	return change{title: new(mark.ReplaceAllString(pull.Title, ""))}
}

// Open returns the address of the pull request. It first looks for one of that branch, so
// trying again opens no second: one that is open, or one of this very commit that has been closed since.
func (p Project) Open(ctx context.Context, pull PullRequest) (string, error) {
	client, err := p.Client()
	if err != nil {
		return "", err
	}
	if pull.Draft {
		pull.Title = draftPrefixes[p.Kind] + pull.Title
	}
	return client.open(ctx, pull)
}

// pullAt reads an address that Open gave. On every forge it ends in the number.
func (p Project) pullAt(url string) (Client, int64, error) {
	number, err := strconv.ParseInt(path.Base(url), 10, 32)
	if err != nil {
		return nil, 0, fmt.Errorf("%s does not end in a pull request's number", url)
	}
	client, err := p.Client()
	return client, number, err
}

// Read asks for the pull request at an address that Open gave.
func (p Project) Read(ctx context.Context, url string) (Pull, error) {
	client, number, err := p.pullAt(url)
	if err != nil {
		return Pull{}, err
	}
	return client.Pull(ctx, number)
}

// SetBody replaces its text, and nothing else.
func (p Project) SetBody(ctx context.Context, url, body string) error {
	return p.edit(ctx, url, change{body: &body})
}

// SetOpen reopens it, or closes it.
func (p Project) SetOpen(ctx context.Context, url string, open bool) error {
	return p.edit(ctx, url, change{open: &open})
}

func (p Project) edit(ctx context.Context, url string, to change) error {
	client, number, err := p.pullAt(url)
	if err != nil {
		return err
	}
	return client.edit(ctx, number, to)
}

// MarkReady makes an ordinary pull request of a draft.
func (p Project) MarkReady(ctx context.Context, url string) error {
	client, number, err := p.pullAt(url)
	if err != nil {
		return err
	}
	found, err := client.Pull(ctx, number)
	if err != nil || !found.Draft {
		return err
	}
	return client.markReady(ctx, found)
}
