package delivery

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/source"
)

// An Identity is who makes the gateway's commits. The zero value commits as each run's author, and does not sign.
type Identity struct {
	// Committer is `Name <address>`. It is also the author of a run that names none.
	Committer string
	// Key is the absolute path of an SSH key that signs each commit.
	Key string
}

type newCommit struct {
	tree            string
	parents         []string
	message, author string
	// time is one from the run's state, so that a repeat makes the same commit.
	time time.Time
}

func splitPerson(person string) (name, email string) {
	name, email, _ = strings.Cut(strings.TrimSuffix(person, ">"), " <")
	return cmp.Or(name, source.AuthorName), cmp.Or(email, source.AuthorEmail)
}

func (id Identity) commit(ctx context.Context, repo git.Repo, commit newCommit) (string, error) {
	name, email := splitPerson(cmp.Or(commit.author, id.Committer))
	repo = repo.As(name, email, commit.time)
	if id.Committer != "" {
		name, email = splitPerson(id.Committer)
		repo = repo.With("GIT_COMMITTER_NAME="+name, "GIT_COMMITTER_EMAIL="+email)
	}
	args := []string{"-c", "gpg.format=ssh", "commit-tree", commit.tree}
	for _, parent := range commit.parents {
		args = append(args, "-p", parent)
	}
	if id.Key != "" {
		args = append(args, "--gpg-sign="+id.Key)
		repo = repo.With("SSH_ASKPASS_REQUIRE=force", "SSH_ASKPASS=false") // nobody is there to give a passphrase
	}
	return repo.Feed(ctx, commit.message, args...)
}

// Check makes a commit, and throws it away.
func (id Identity) Check(ctx context.Context) error {
	repo, remove, err := emptyRepository(ctx, "sha1")
	if err != nil {
		return err
	}
	defer remove()
	empty, err := repo.Run(ctx, "mktree")
	if err == nil {
		_, err = id.commit(ctx, repo, newCommit{tree: empty, message: "Try the key", time: time.Now()})
	}
	if err != nil {
		return fmt.Errorf("it needs git 2.34, ssh-keygen, and an SSH key with no passphrase that only its owner can read: %w", err)
	}
	return nil
}
