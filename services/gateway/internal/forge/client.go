package forge

import (
	"context"
	"net/http"
	"time"
)

// pageSize is the most items that GitHub and GitLab give at once. Gitea gives fewer.
const pageSize = 100

// A Client is one repository's API, whatever the kind of forge. Each list is whole, however many pages it takes.
// An answer that is no success is a *StatusError, and a rate limit that is too long to wait for is a *LimitError.
type Client interface {
	Repositories
	Pulls
	Threads
	Commits
}

// Repositories tells what a repository is, and who may do what there.
type Repositories interface {
	Repository(ctx context.Context) (Repository, error)
	// Self is the account in whose name the token writes.
	Self(ctx context.Context) (User, error)
	// IsWriter reports whether a user is a person, and may push.
	IsWriter(ctx context.Context, user User) (bool, error)
	// Lacks names the rights that the token needs for a use, and is known not to have. It changes nothing.
	// repository is what Repository gave.
	Lacks(ctx context.Context, repository Repository, use Use) ([]string, error)
}

// Pulls reads and changes pull requests.
type Pulls interface {
	Pull(ctx context.Context, number int64) (Pull, error)
	// OpenPulls may leave Pull.MayConflict unset.
	OpenPulls(ctx context.Context) ([]Pull, error)
	// LineComments gives those that nobody has resolved.
	LineComments(ctx context.Context, number int64) ([]LineComment, error)

	open(ctx context.Context, pull PullRequest) (url string, err error)
	edit(ctx context.Context, number int64, to change) error
	markReady(ctx context.Context, pull Pull) error
}

// Threads reads and writes the conversations of issues and pull requests.
type Threads interface {
	Issue(ctx context.Context, number int64) (Issue, error)
	// Comments gives all the repository's that were written since a time, and maybe older ones, in any order.
	Comments(ctx context.Context, since time.Time) ([]Comment, error)
	// ThreadComments are oldest first.
	ThreadComments(ctx context.Context, thread Thread) ([]Comment, error)
	// WasEdited reports whether a comment's text may have been changed since it was written.
	WasEdited(ctx context.Context, comment Comment) (bool, error)
	Post(ctx context.Context, thread Thread, body string) (Comment, error)
	Edit(ctx context.Context, thread Thread, id int64, body string) (Comment, error)
}

// Commits reads and sets what CI says of commits.
type Commits interface {
	// Tip is a branch's commit.
	Tip(ctx context.Context, branch string) (string, error)
	// Checks gives the newest result of each.
	Checks(ctx context.Context, commit string) ([]Check, error)
	// PullChecks is Checks for the commit of a pull request that Pull gave, with any that ran on its merge with the base.
	PullChecks(ctx context.Context, pull Pull) ([]Check, error)
	// Log is empty if the forge has none for a failed check.
	Log(ctx context.Context, commit string, check Check) (string, error)
	// SetStatus sets a check on a commit of a pull request.
	SetStatus(ctx context.Context, pull Pull, commit string, status Status) error
}

// A Use is something that a token is wanted for.
type Use int

// The uses.
const (
	OpeningPulls Use = iota
	Following
)

// A Repository is what a forge says of one.
type Repository struct {
	DefaultBranch string
	// Parent is the path of the one that it was forked from, or empty.
	Parent string
	// ReadOnly is set if the token's account may not push, on a forge whose git does not say so before the commits are sent.
	ReadOnly bool
	// Now is the time by the forge's clock.
	Now time.Time
	// private and scopes are set on GitHub, whose answer also lists the scopes of a classic token.
	private bool
	scopes  []string
}

// clock reads the forge's time from an answer.
func clock(header http.Header) time.Time {
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		return time.Now()
	}
	return now
}

// A User is an account on a forge.
type User struct {
	ID   int64
	Name string
}

// A Thread is an issue or a pull request. On GitLab the two are numbered apart.
type Thread struct {
	Number int64
	IsPull bool
}

// A Comment is one in a thread's conversation. A later one has a higher ID.
type Comment struct {
	ID               int64
	Thread           Thread
	Author           User
	Body, URL        string
	Created, Updated time.Time
}

// isTouched reports whether anything of a comment has changed since it was written.
func (c Comment) isTouched() bool { return c.Updated.Sub(c.Created) > touchDelay }

// A LineComment is one on a pull request's diff.
type LineComment struct {
	Author     User
	Path, Body string
	// Line is zero for a whole file.
	Line    int64
	Created time.Time
}

// An Issue is one as it stands.
type Issue struct {
	Title, Body string
	Author      User
	// Changed is the latest time at which its title or text can have been changed.
	Changed time.Time
}

// Gitea and GitLab tell only when anything of an issue has changed. A comment moves that time too, up to touchDelay after its own.
const touchDelay = time.Second

// A Pull is a pull request as it stands.
type Pull struct {
	Number              int64
	Open, Merged, Draft bool
	URL, Title, Body    string
	Author              User
	// It asks to merge the branch Head, which is at Commit, into Base.
	Head, Commit, Base string
	FromFork           bool
	// MayConflict is set if the forge cannot merge it. That can have other causes.
	MayConflict bool
	Updated     time.Time
	// nodeID is its name in GitHub's GraphQL API.
	nodeID string
	// pipelineCommit is the one that its newest pipeline on GitLab ran on.
	pipelineCommit string
}

// A Check is one result of CI. One that was skipped or cancelled is neither failed nor pending.
type Check struct {
	Name, Description string
	Failed, Pending   bool
	// job names its log, if it may have one.
	job int64
}

func checkOf(name, description string, state State) Check {
	return Check{Name: name, Description: description, Failed: state == Failure || state == Error, Pending: state == Pending}
}

// A Status is the result of a check of Greenlight's own.
type Status struct {
	Name  string
	State State
	// Description is at most 140 characters. URL may be empty.
	Description, URL string
}

// A State is in the words of GitHub and Gitea.
type State string

// The states.
const (
	Pending State = "pending"
	Success State = "success"
	Failure State = "failure"
	Error   State = "error"
)

// Client gives the project's API. One that is kept asks again only for what has changed.
func (p Project) Client() (Client, error) {
	switch p.Kind {
	case GitHub:
		return newGitHub(p)
	case GitLab:
		return newGitLab(p)
	}
	return newGitea(p)
}

// orZero reads a time that a forge may leave out.
func orZero(at *time.Time) time.Time {
	if at == nil {
		return time.Time{}
	}
	return *at
}
