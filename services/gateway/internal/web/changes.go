package web

import (
	"net/http"
	"net/url"
	"path"
	"strconv"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/report/page"
	"github.com/greenlight/greenlight/internal/runs"
)

// changes is a diff as one page shows it: the list of all files, and the lines of one part.
type changes struct {
	Files          []*page.File
	Parts          []*part
	Folders        []*folder
	Added, Removed int
	// Split sets old and new side by side. Whole lifts the limits on a file.
	Split, Whole bool
	// Since is set for the interdiff, and Revision for an earlier revision.
	Since    bool
	Revision *pb.Revision
	// Fresh holds the paths that have changed since the diff before, and Last names that diff.
	Fresh map[string]bool
	Last  string

	path string
	// query is what every link within the diff keeps.
	query url.Values
}

// A part is some neighbouring files, which are loaded together.
type part struct {
	Of    *changes
	Files []*page.File
	// Link is the page that shows it, and Source the same without the rest of the page.
	Link, Source string
	// Lines is about how many it shows.
	Lines int
}

// A folder is neighbouring files of the list that share one.
type folder struct {
	Name  string
	Files []*page.File
}

// Link is the address of this diff, changed by some names and values in turn.
func (c *changes) Link(settings ...string) string { return link(c.path, c.query, settings...) }

// PartOf is the part that holds a file.
func (c *changes) PartOf(f *page.File) *part { return c.Parts[f.Part-1] }

// Last is the last of a part's files.
func (p *part) Last() *page.File { return p.Files[len(p.Files)-1] }

// What a page shows of one part: at first, and when the reader asks for all of a long file.
var (
	atFirst = page.Selection{Lines: 5000, Bytes: 2 << 20, FileLines: 2000, LineBytes: 2000}
	inWhole = page.Selection{Lines: 50_000, Bytes: 8 << 20, FileLines: 50_000, LineBytes: 1 << 20}
)

// readChanges goes through the whole patch, and keeps only the lines of the part that the query names.
func (s *site) readChanges(r *request, p *runPage) (*changes, error) {
	query := r.URL.Query()
	c := &changes{Split: layoutOf(r) == "split", Whole: query.Has("whole"), path: p.Path, query: url.Values{"gate": {p.Gate}}}
	c.Last = lastLook(p.Run, r.me)
	download, err := c.choosePatch(p.Run, query)
	if err != nil {
		return nil, err
	}
	if query.Has("sha") && query.Get("sha") != download.GetSha256() {
		return nil, status.Error(codes.FailedPrecondition, "the work has changed since this page was loaded; reload it to see the new diff")
	}
	shown, _ := strconv.Atoi(query.Get("part"))
	selection := atFirst
	if c.Whole {
		selection = inWhole
	}
	selection.Shows = func(f *page.File) bool { return f.Part == max(shown, 1) }
	diff, err := page.ReadDiff(s.open(r.Context(), download), selection)
	if err != nil {
		return nil, err
	}
	if !c.Since && c.Revision == nil {
		diff.Mark(p.Run.GetVerdict().GetHunkProof())
	}
	c.Files = diff.Files
	for _, f := range c.Files {
		c.add(f)
	}
	for i, part := range c.Parts {
		number := strconv.Itoa(i + 1)
		part.Link = c.Link("part", number)
		part.Source = link(p.Path+"/files", c.query, "gate", "", "part", number, "sha", download.GetSha256(), "view", layoutOf(r))
	}
	return c, nil
}

// lastLook names the diff before this one. It is the person's own last look only if they answered it.
func lastLook(run *pb.Run, me person) string {
	shown := run.GetDiff().GetSinceLast().GetFrom()
	if runs.DecisionOn(run, shown.GetApprovalId()).GetActor() == me.GetActor() {
		return "you last looked"
	}
	return report.ShownName(shown)
}

// choosePatch pins the patch to the state that was read, so that a page never mixes two.
func (c *changes) choosePatch(run *pb.Run, query url.Values) (*pb.DownloadArtifactRequest, error) {
	download := &pb.DownloadArtifactRequest{RunId: run.GetId(), Artifact: pb.Artifact_ARTIFACT_PATCH}
	since := run.GetDiff().GetSinceLast()
	switch {
	case query.Has("revision"):
		number, _ := strconv.ParseUint(query.Get("revision"), 10, 32)
		c.Revision = runs.Revision(run, uint32(number))
		if c.Revision == nil {
			return nil, status.Error(codes.NotFound, "the run has no such revision")
		}
		c.query.Set("revision", query.Get("revision"))
		download.Revision = c.Revision.GetNumber()
	case query.Has("since") && since != nil:
		c.Since = true
		c.query.Set("since", "last")
		download.Artifact, download.Sha256 = pb.Artifact_ARTIFACT_INTERDIFF, since.GetPatch().GetSha256()
	default:
		c.Fresh = map[string]bool{}
		for _, file := range since.GetFiles() {
			c.Fresh[file.GetPath()] = true
		}
		download.Sha256 = run.GetDiff().GetPatch().GetSha256()
	}
	return download, nil
}

// add puts a file into the totals, its part and its folder.
func (c *changes) add(f *page.File) {
	c.Added += f.Added
	c.Removed += f.Removed

	if f.Part > len(c.Parts) {
		c.Parts = append(c.Parts, &part{Of: c})
	}
	part := c.PartOf(f)
	part.Files = append(part.Files, f)
	part.Lines += min(f.Omitted, atFirst.FileLines)

	dir, _ := path.Split(f.Name)
	if len(c.Folders) == 0 || c.Folders[len(c.Folders)-1].Name != dir {
		c.Folders = append(c.Folders, &folder{Name: dir})
	}
	last := c.Folders[len(c.Folders)-1]
	last.Files = append(last.Files, f)
}

// showFiles gives one part of a diff, for the script to put into a page.
func (s *site) showFiles(w http.ResponseWriter, r *request) error {
	p, err := s.loadRun(r)
	if err != nil {
		return err
	}
	c, err := s.readChanges(r, p)
	if err != nil {
		return err
	}
	for _, part := range c.Parts {
		if part.Files[0].Shown {
			s.render(w, http.StatusOK, "files", part)
			return nil
		}
	}
	return errNoPage
}
