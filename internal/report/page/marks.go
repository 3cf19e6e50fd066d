package page

import (
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// Mark puts each hunk's mark of a proof under its last line. If that line is not shown, the mark heads the file.
func (d *Diff) Mark(proof *pb.Proof) {
	for _, f := range d.Shown() {
		for _, hunk := range proof.GetHunks() {
			if hunk.GetPath() == f.Name {
				last := slices.IndexFunc(f.Lines, func(l *Line) bool { return endsHunk(l, hunk) })
				f.Lines = slices.Insert(f.Lines, last+1, &Line{Class: "proof", Hunk: hunk})
			}
		}
	}
}

func endsHunk(l *Line, hunk *pb.Hunk) bool {
	if hunk.GetOnlyRemoves() {
		return l.Old > 0 && l.Old == int(hunk.GetOldEndLine())
	}
	return l.New > 0 && l.New == int(hunk.GetEndLine())
}
