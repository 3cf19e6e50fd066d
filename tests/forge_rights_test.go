package tests

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRightsForksAndSignaturesOnARealGitea(t *testing.T) {
	w := newWorld(t, greeting, greet())
	key := filepath.Join(t.TempDir(), "key")
	w.command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", key).start().wait().exits(0)
	f := startGitea(w, "[repository.signing]", "TRUSTED_SSH_KEYS = "+w.contentOf(key+".pub"))
	bot, eve := f.user("bot", "write"), f.user("eve", "read")
	f.pushFirst()
	shop := f.url + "/team/shop"
	run := func(as forge, repository string, more ...string) outcome {
		return w.cli(slices.Concat([]string{"run", "Greet", "--pr", "--yes", "--json", "--repo", repository}, as.flags(), more)...)
	}
	doctor := func(as forge, repository string) outcome {
		return w.cli(append(as.flags(), "doctor", "--forge-repo", repository)...)
	}

	run(eve, shop).exits(2).says("the token cannot write to team/shop")
	run(f.withScopes("bot", "read:repository"), shop).exits(2).says("lacks the scope write:repository")
	require.Empty(t, w.model.Requests(""))

	eve.call("POST", "/repos/team/shop/forks", "{}", nil)
	forked := run(eve, f.url+"/eve/shop").exits(0).run()
	require.Equal(t, shop+"/pulls/1", forked.GetDelivery().GetPullRequestUrl())
	w.model.Add(doing([]string{"other"}, write("other", "more\n")))
	more := w.json(0, append(eve.flags(), "followup", forked.GetId(), "More", "--yes")...)
	require.Equal(t, more.GetDelivery().GetCommit(), f.head(1).Sha)
	w.model.Add(greet())
	kept := run(eve, f.url+"/eve/shop", "--pr-repo", f.url+"/eve/shop").exits(0).run()
	require.Equal(t, f.url+"/eve/shop/pulls/1", kept.GetDelivery().GetPullRequestUrl(), kept)

	const rule = `{"rule_name": "greenlight/*", "enable_push": true, "require_signed_commits": true}`
	f.call("POST", "/repos/team/shop/branch_protections", rule, nil)
	w.model.Add(greet())
	run(bot, shop).exits(3).says("--sign-key")
	run(bot, shop, "--sign-key", key).exits(2).says("--sign-key needs --committer")
	run(bot, shop, "--sign-key", w.file("no key"), "--committer", "Bot <bot@example.com>").exits(2).says("--sign-key cannot sign")
	w.model.Add(greet())
	signed := run(bot, shop, "--sign-key", key, "--committer", "Bot <bot@example.com>").exits(0).run()
	var commit struct {
		Commit struct{ Verification struct{ Verified bool } }
	}
	f.call("GET", "/repos/team/shop/git/commits/"+signed.GetDelivery().GetCommit(), "", &commit)
	require.True(t, commit.Commit.Verification.Verified)

	doctor(bot, shop).says("bot can push to " + shop)
	doctor(eve, shop).exits(2).says("the token cannot write to team/shop")
	doctor(f.withScopes("bot", "write:repository", "read:issue"), shop).exits(2).says("the scope write:issue")
	doctor(bot, shop+"/issues/1").exits(2).says("the address of the repository itself")
	f.call("POST", "/orgs", `{"username": "acme"}`, nil)
	f.call("POST", "/orgs/acme/repos", `{"name": "shop", "auto_init": true}`, nil)
	f.call("PUT", "/repos/acme/shop/collaborators/bot", `{"permission": "write"}`, nil)
	doctor(bot, f.url+"/acme/shop").exits(2).says("the role admin")
}
