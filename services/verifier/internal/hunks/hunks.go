// Package hunks finds the parts of a change that a test could notice, and the ways to undo or alter each.
// It reads code with a lexer and patterns. What they cannot tell counts as code.
package hunks

import (
	"cmp"
	"context"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/internal/tree"
)

// Bounds on what is lexed, which takes some seconds for each MiB. A file past them is one hunk that cannot be tried.
const (
	maxFile  = 256 << 10
	maxTotal = 2 << 20
)

// A Hunk is a place in a change, with what can be tried on it. Its mark is not set.
type Hunk struct {
	*pb.Hunk
	Plan *workerv1.HunkPlan
}

// Found is what Find gives.
type Found struct {
	Hunks []Hunk
	// Exempt are the files that have no hunk and are no documents.
	Exempt []string
}

// A finder goes through the files of one change.
type finder struct {
	base, work *tree.View
	// allowance is how many more bytes may be lexed.
	allowance int
	// names are the identifiers in the work's files of each language, once they have been needed.
	names map[*language]map[string]bool
}

// Find takes some of a view's changes, which are those outside its tests.
func Find(ctx context.Context, view *tree.View, changes []*pb.Change) (found Found, err error) {
	f := finder{base: tree.NewView(view.Base, nil), work: view, allowance: maxTotal, names: map[*language]map[string]bool{}}
	renames := findRenames(f.base, changes)
	moved := map[string]bool{}
	for _, old := range renames {
		moved[old] = true
	}
	for _, change := range changes {
		if ctx.Err() != nil {
			return found, ctx.Err()
		}
		name := change.GetPath()
		if document.MatchString(name) || moved[name] {
			continue
		}
		hunks := f.inFile(change, cmp.Or(renames[name], name))
		found.Hunks = append(found.Hunks, hunks...)
		if len(hunks) == 0 {
			found.Exempt = append(found.Exempt, name)
		}
	}
	return found, nil
}

func sizeOf(base *tree.View, name string) uint64 {
	if !base.Has(name) {
		return 0
	}
	return base.Base.Entry(name).UncompressedSize64
}

// inFile finds the hunks of one file, which the base has under oldName.
func (f *finder) inFile(change *pb.Change, oldName string) []Hunk {
	name := change.GetPath()
	oldText, newText := f.base.Text(oldName), string(change.GetContent())
	size := len(oldText) + len(newText)
	untried := func(reason string) []Hunk {
		return []Hunk{{&pb.Hunk{Path: name, Reason: reason}, &workerv1.HunkPlan{}}}
	}
	switch {
	case isExempt(name, oldText):
		return nil
	case oldText == "" && saysGenerated(newText):
		return untried("it is new, and says that it is generated")
	case change.GetMode() == pb.FileMode_FILE_MODE_LINK || tree.Binary(change.GetContent()) || tree.Binary([]byte(oldText)):
		return untried("it is a link or a binary file")
	case sizeOf(f.base, oldName) > maxFile || len(newText) > maxFile || size > f.allowance:
		return untried("the file or the change is too large")
	}
	f.allowance -= size
	file := file{name: name, old: parse(oldName, oldText), now: parse(name, newText), created: !f.base.Has(oldName)}
	groups := groupsOf(compare(file.old.code, file.now.code))
	groups = slices.DeleteFunc(groups, func(g group) bool { return g.onlyExtendsTypes() || f.isDeadOrMoved(file, g) })
	if tree.Deleted(change) && len(groups) > 0 {
		return []Hunk{file.deleted()}
	}
	return file.hunks(groups)
}

// isDeadOrMoved reports whether a group removes a function that nothing names any more, or that another changed file now holds.
func (f *finder) isDeadOrMoved(file file, g group) bool {
	lang := file.old.lang
	name := g.removedFunction(lang)
	if name == "" {
		return false
	}
	signature := g.removed()[0].text
	for _, change := range f.work.Changes() {
		isNew := change.GetPath() == file.name || !strings.Contains(f.base.Text(change.GetPath()), signature)
		if languageOf(change.GetPath()) == lang && isNew && strings.Contains(string(change.GetContent()), signature) {
			return true // where it has a hunk
		}
	}
	return !f.namesOf(lang)[name]
}

func (f *finder) namesOf(lang *language) map[string]bool {
	if f.names[lang] != nil {
		return f.names[lang]
	}
	names := map[string]bool{}
	isSeparator := func(r rune) bool { return r < 128 && !identifierBytes[r] }
	for _, name := range f.work.Paths() {
		if languageOf(name) != lang {
			continue
		}
		for word := range strings.FieldsFuncSeq(f.work.Text(name), isSeparator) {
			if !names[word] {
				names[strings.Clone(word)] = true
			}
		}
	}
	f.names[lang] = names
	return names
}

var identifierBytes = func() (table [128]bool) {
	for r := range table {
		table[r] = identifier.MatchString(string(rune(r))) || r == '#'
	}
	return table
}()

// A file is one that has changed, in its two versions.
type file struct {
	name     string
	old, now *source
	created  bool
}

func (f file) hunks(groups []group) (hunks []Hunk) {
	imports := group(compare(f.old.imports, f.now.imports))
	importsUndone := imports.undo(f.old, f.now)
	if len(imports) > 0 && rebinds(f.old, f.now) {
		plan := &workerv1.HunkPlan{Undos: []*workerv1.Mutant{{Splices: importsUndone}}, Declares: true}
		hunks = append(hunks, Hunk{f.place(imports), plan})
	}
	for _, g := range groups {
		plan := &workerv1.HunkPlan{Alterations: g.alterations(f.now.lang)}
		plan.Declares = f.now.lang != nil && g.onlyDeclares() && len(plan.GetAlterations()) == 0
		if f.created && plan.GetDeclares() && !slices.ContainsFunc(g.added(), isListItem) {
			continue
		}
		// To take part of a new file away only breaks what uses it.
		if !f.created || len(plan.GetAlterations()) == 0 {
			undone := g.undo(f.old, f.now)
			plan.Undos = []*workerv1.Mutant{{Splices: undone}}
			both := combine(importsUndone, undone)
			if len(imports) > 0 && both != nil {
				plan.Undos = append(plan.Undos, &workerv1.Mutant{Splices: both})
			}
		}
		hunks = append(hunks, Hunk{f.place(g), plan})
	}
	slices.SortStableFunc(hunks, func(a, b Hunk) int { return cmp.Compare(a.GetStartLine(), b.GetStartLine()) })
	return hunks
}

// isListItem reports whether a line that declares nothing but a name may be a value.
func isListItem(l *line) bool {
	return l.role == roleLogic && l.function == nil && strings.HasSuffix(l.bare, ",")
}

// deleted gives the one hunk of a file that is gone.
func (f file) deleted() Hunk {
	place := f.place(group{{removed: f.old.code}})
	undo := &workerv1.Mutant{Splices: []*workerv1.Splice{{Text: []byte(f.old.text)}}}
	return Hunk{place, &workerv1.HunkPlan{Undos: []*workerv1.Mutant{undo}}}
}

func (f file) place(g group) *pb.Hunk {
	hunk := &pb.Hunk{Path: f.name}
	if removed := g.removed(); len(removed) > 0 {
		hunk.OldStartLine, hunk.OldEndLine = uint32(removed[0].number), uint32(removed[len(removed)-1].number)
	}
	added := g.added()
	hunk.OnlyRemoves = len(added) == 0
	switch {
	case len(added) > 0:
		hunk.StartLine, hunk.EndLine = uint32(added[0].number), uint32(added[len(added)-1].number)
	case g[0].after != nil:
		hunk.StartLine, hunk.EndLine = uint32(g[0].after.number), uint32(g[0].after.number)
	}
	return hunk
}
