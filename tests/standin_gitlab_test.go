package tests

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

const gitLabProject = " /api/v4/projects/{project}"

// asGitLab returns the flags for it. The issue and the merge request are both number 1.
func (s *standIn) asGitLab() []string {
	s.isToken = func(secret string) bool { return secret == gitToken }
	fixed := func(pattern string, answer object) {
		s.handle(pattern, func(*http.Request, object) any { return answer })
	}
	fixed("GET /api/v4/user", object{"id": accounts["greenlight"], "username": "greenlight"})
	fixed("GET /api/v4/personal_access_tokens/self", object{"scopes": []string{"api"}})
	fixed("GET /api/v4/users/1", object{"id": 1, "bot": false})
	fixed("GET /api/v4/users/3", object{"id": 3, "bot": true})
	fixed("GET"+gitLabProject, object{"id": 1, "default_branch": "main"})
	fixed("GET"+gitLabProject+"/members/all/1", object{"id": 1, "state": "active", "access_level": 30})
	fixed("GET"+gitLabProject+"/members/all/2", object{"id": 2, "state": "active", "access_level": 20})
	fixed("GET"+gitLabProject+"/members/all/3", object{"id": 3, "state": "active", "access_level": 40})
	issue := object{"id": 1, "iid": 1, "title": "It is rude", "description": "It says bye.", "author": gitLabUser("eve")}
	s.handle("GET"+gitLabProject+"/issues/1", func(*http.Request, object) any {
		issue["updated_at"] = s.edited
		return issue
	})
	s.handle("GET"+gitLabProject+"/issues", func(*http.Request, object) any {
		return []object{{"id": 1, "iid": 1, "updated_at": s.lastNote()}}
	})
	fixed("POST /api/graphql", object{"data": object{"note": object{"lastEditedBy": object{"id": "gid://gitlab/User/2"}}}})
	s.serveGitLabNotes("issues", false)
	s.serveGitLabNotes("merge_requests", true)
	s.serveGitLabMergeRequests()
	s.serveGitLabJobs()
	return []string{"--forge", s.url + "=gitlab", "--git-token", s.url + "=" + s.file(gitToken)}
}

func (s *standIn) lastNote() time.Time {
	if len(s.notes) == 0 {
		return longAgo
	}
	return s.notes[len(s.notes)-1].created
}

func gitLabUser(name string) object { return object{"id": accounts[name], "username": name} }

func (s *standIn) serveGitLabNotes(kind string, onPull bool) {
	convert := func(n note) object {
		return object{"id": n.ID, "body": n.Body, "author": gitLabUser(n.author), "created_at": n.created, "updated_at": n.updated}
	}
	onLine := func(author, body string, resolved bool) object {
		position := object{"new_path": "greeting", "new_line": 1}
		return object{"body": body, "author": gitLabUser(author), "created_at": longAgo, "position": position, "resolved": resolved}
	}
	notes := gitLabProject + "/" + kind + "/1/notes"
	s.handle("GET"+notes, func(*http.Request, object) any {
		now := time.Now()
		listed := []object{{"body": "/greenlight OUTSIDER", "author": gitLabUser("ann"), "created_at": now, "updated_at": now, "internal": true}}
		for _, n := range slices.Backward(s.notes) {
			if n.onPull == onPull {
				listed = append(listed, convert(n))
			}
		}
		if onPull {
			listed = append(listed, onLine("ann", "RESOLVED", true), onLine("eve", "OUTSIDER", false), onLine("ann", "Say all", false))
		}
		return listed
	})
	s.handle("POST"+notes, func(_ *http.Request, sent object) any { return convert(s.add(onPull, "greenlight", sent["body"])) })
	s.handle("PUT"+notes+"/{id}", func(r *http.Request, sent object) any { return convert(s.edit(r.PathValue("id"), sent["body"])) })
}

func (s *standIn) serveGitLabMergeRequests() {
	request := func() object {
		return object{
			"id": 5, "iid": 1, "state": "opened", "web_url": s.url + "/team/shop/-/merge_requests/1", "description": s.pull["description"],
			"author": gitLabUser("greenlight"), "source_branch": s.branch(), "target_branch": "main", "sha": s.tip(),
			"source_project_id": 1, "target_project_id": 1, "updated_at": s.lastNote(),
			"head_pipeline": object{"sha": "merged" + s.tip()},
		}
	}
	s.handle("GET"+gitLabProject+"/merge_requests", func(*http.Request, object) any {
		if s.pull == nil {
			return []object{}
		}
		return []object{request()}
	})
	s.handle("GET"+gitLabProject+"/merge_requests/1", func(*http.Request, object) any { return request() })
	set := func(_ *http.Request, sent object) any {
		s.pull = sent
		return request()
	}
	s.handle("POST"+gitLabProject+"/merge_requests", set)
	s.handle("PUT"+gitLabProject+"/merge_requests/1", set)
}

func (s *standIn) serveGitLabJobs() {
	s.api.HandleFunc("GET"+gitLabProject+"/jobs/9/trace", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, failedLog) })
	s.handle("GET"+gitLabProject+"/repository/branches/main", func(*http.Request, object) any {
		return object{"commit": object{"id": s.repo.Git("rev-parse", "main")}}
	})
	s.handle("GET"+gitLabProject+"/repository/commits/{sha}/statuses", func(r *http.Request, _ object) any {
		unit := object{"id": 9, "name": "unit", "status": "success"}
		if r.PathValue("sha") == "merged"+s.failed {
			unit["status"] = "failed"
		}
		return []object{
			{"id": 6, "name": "optional", "status": "failed", "allow_failure": true},
			{"id": 7, "name": "deploy", "status": "manual"},
			{"id": 8, "name": "unit", "status": "failed"},
			unit,
		}
	})
	s.handle("GET"+gitLabProject+"/repository/commits/{sha}", func(r *http.Request, _ object) any {
		return object{"parent_ids": []string{"base", strings.TrimPrefix(r.PathValue("sha"), "merged")}}
	})
	s.handle("POST"+gitLabProject+"/statuses/{sha}", func(r *http.Request, sent object) any {
		s.statuses = append(s.statuses, fmt.Sprint(r.PathValue("sha"), " ", sent["state"]))
		return object{"id": 10}
	})
}

func TestTheWholeLoopOnAStandInForGitLab(t *testing.T) {
	s := newStandIn(newWorld(t, greeting, greet()))
	s.wholeLoop(s.asGitLab()...)
}
