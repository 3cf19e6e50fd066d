package page

// A Row is one row of a diff shown side by side. It has either a line of git's across the whole, or one or both sides.
type Row struct{ Whole, Old, New *Line }

// Rows sets each run of removed lines beside the added ones that follow it.
func (f *File) Rows() (rows []Row) {
	// open is the first row of this run that has no new side yet.
	open := 0
	for _, l := range f.Lines {
		switch {
		case l.Class == "removed":
			rows = append(rows, Row{Old: l})
			continue
		case l.Class == "added" && open < len(rows):
			rows[open].New = l
			open++
			continue
		case l.Class == "added":
			rows = append(rows, Row{New: l})
		case l.Class == "kept":
			rows = append(rows, Row{Old: l, New: l})
		default:
			rows = append(rows, Row{Whole: l})
		}
		open = len(rows)
	}
	return rows
}
