package web

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
)

// How many runs a group lists beside the other groups, and on a page of its own.
const (
	overviewSize = 15
	groupSize    = 50
)

// A group is one list of the inbox. Each run is in exactly one.
type group struct {
	Key, Heading, Empty string
	states              []pb.RunState
	waitsForCaller      bool

	Runs []*pb.Run
	// Link leads to the group alone, and Older to its next page, if it has one.
	Link, Older string
}

var workingStates = []pb.RunState{
	pb.RunState_RUN_STATE_PREPARING,
	pb.RunState_RUN_STATE_PLANNING,
	pb.RunState_RUN_STATE_EXECUTING,
	pb.RunState_RUN_STATE_VERIFYING,
	pb.RunState_RUN_STATE_DELIVERING,
}

var groups = []group{
	{Key: "waiting", Heading: "Waiting for you", Empty: "Nothing waits for you.", states: runs.WaitingStates, waitsForCaller: true},
	{Key: "active", Heading: "In progress", Empty: "No run is at work.", states: slices.Concat(workingStates, runs.WaitingStates)},
	{Key: "finished", Heading: "Finished", Empty: "No run has finished.", states: runs.FinalStates},
}

// An option is one choice of a filter.
type option struct{ Value, Label string }

type inboxPage struct {
	frame
	Query url.Values
	// Tabs are all groups, and Groups those that are listed.
	Tabs, Groups  []group
	States, Kinds []option
	// Self is the page's own address, and Overview that of all groups under the same filters.
	Self, Overview  string
	Filtered, Empty bool
}

func (s *site) showInbox(w http.ResponseWriter, r *request) error {
	query := r.URL.Query()
	filters := filtersOf(query)
	p := inboxPage{
		frame:    frame{Me: r.me, Title: "Inbox"},
		Query:    query,
		States:   stateOptions(),
		Kinds:    []option{{"change", "changes"}, {"ask", "questions"}, {"review", "reviews"}, {"verify", "verifications"}},
		Self:     link("/", query),
		Overview: link("/", filters),
		Filtered: len(filters) > 0,
		Empty:    !query.Has("show"),
	}
	for _, g := range groups {
		g.Link = link("/", filters, "show", g.Key)
		p.Tabs = append(p.Tabs, g)
		if query.Has("show") && query.Get("show") != g.Key {
			continue
		}
		if err := s.list(r, &g); err != nil {
			return err
		}
		p.Groups = append(p.Groups, g)
		p.Empty = p.Empty && len(g.Runs) == 0
	}
	if len(p.Groups) == 0 {
		return errNoPage
	}
	s.render(w, http.StatusOK, "inbox.tmpl", p)
	return nil
}

// list fills in a group's runs.
func (s *site) list(r *request, g *group) error {
	query := r.URL.Query()
	listing := &pb.ListRunsRequest{
		PageSize:       overviewSize,
		States:         g.states,
		WaitsForCaller: proto.Bool(g.waitsForCaller),
		Search:         query.Get("q"),
		Kind:           pb.RunKind(pb.RunKind_value["RUN_KIND_"+strings.ToUpper(query.Get("kind"))]),
	}
	if query.Has("show") {
		listing.PageSize, listing.PageToken = groupSize, query.Get("page")
	}
	if query.Get("mine") != "" {
		listing.Submitter = r.me.GetName()
	}
	if query.Get("state") != "" {
		state := pb.RunState(pb.RunState_value["RUN_STATE_"+strings.ToUpper(query.Get("state"))])
		if !slices.Contains(g.states, state) {
			return nil
		}
		listing.States = []pb.RunState{state}
	}
	listed, err := s.api.ListRuns(r.Context(), listing)
	if err != nil {
		return err
	}
	g.Runs = listed.GetRuns()
	if listed.GetNextPageToken() != "" {
		g.Older = link("/", filtersOf(query), "show", g.Key, "page", listed.GetNextPageToken())
	}
	return nil
}

// filtersOf keeps what narrows every group.
func filtersOf(query url.Values) url.Values {
	filters := url.Values{}
	for _, name := range []string{"q", "state", "kind", "mine"} {
		if query.Get(name) != "" {
			filters.Set(name, query.Get(name))
		}
	}
	return filters
}

func stateOptions() (options []option) {
	for _, state := range slices.Concat(runs.WaitingStates, workingStates, runs.FinalStates) {
		options = append(options, option{runs.Word(state, "RUN_STATE_"), report.StateName(state)})
	}
	return options
}
