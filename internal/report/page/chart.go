package page

import (
	"cmp"
	"slices"
	"time"
)

// A span is a stretch of one activity. X and Width are percentages of the chart.
type span struct {
	activity
	Job      string
	from, to time.Time
	X, Width float64
	// Shortened marks one that is not drawn to scale.
	Shortened bool
}

func (s span) Length() time.Duration { return s.to.Sub(s.from) }

// A lane is a row of the chart: a stage of the run, or an attempt.
type lane struct {
	Name   string
	Spans  []*span
	Length time.Duration
}

func (t *timeline) draw(name string, doing activity, job string, from, to time.Time) {
	if !to.After(from) {
		return
	}
	i := slices.IndexFunc(t.Lanes, func(l *lane) bool { return l.Name == name })
	if i < 0 {
		i = len(t.Lanes)
		t.Lanes = append(t.Lanes, &lane{Name: name})
	}
	l := t.Lanes[i]
	l.Length += to.Sub(from)
	n := len(l.Spans)
	if n > 0 && l.Spans[n-1].activity == doing && l.Spans[n-1].Job == job && l.Spans[n-1].to.Equal(from) {
		l.Spans[n-1].to = to
	} else {
		l.Spans = append(l.Spans, &span{activity: doing, Job: job, from: from, to: to})
	}
}

// layOut places the spans. So that a night at a gate leaves the work readable, a
// pause that is over a minute, and longer than all the work, is drawn at a fifth of that work.
func (t *timeline) layOut() {
	var all, works []*span
	for _, l := range t.Lanes {
		all = append(all, l.Spans...)
	}
	var worked time.Duration
	for _, s := range all {
		if s.activity == model || s.activity == sandbox || s.activity == own {
			works = append(works, s)
			worked += s.Length()
		}
	}
	var pauses []*span
	if worked > 0 {
		pauses = markPauses(all, works, max(worked, time.Minute))
	}
	t.Shortened = len(pauses) > 0
	place := func(at time.Time) float64 {
		x := at.Sub(t.Start).Seconds()
		for _, pause := range pauses {
			passed := min(max(at.Sub(pause.from), 0), pause.Length())
			scale := worked.Seconds() / 5 / pause.Length().Seconds()
			x -= passed.Seconds() * (1 - scale)
		}
		return x
	}
	whole := place(t.End)
	for _, s := range all {
		s.X = 100 * place(s.from) / whole
		s.Width = 100 * (place(s.to) - place(s.from)) / whole
	}
	t.sortAttempts()
}

// markPauses marks as shortened the spans in which no lane works for longer than a limit, and gives those times.
func markPauses(all, works []*span, limit time.Duration) (pauses []*span) {
	for _, s := range all {
		if s.Length() <= limit {
			continue
		}
		from, to := quiet(s, works)
		if to.Sub(from) <= limit {
			continue
		}
		s.Shortened = true
		// Attempts pause together, as when their one worker dies; the time is taken out once.
		overlaps := func(other *span) bool { return other.from.Before(s.to) && other.to.After(s.from) }
		if !slices.ContainsFunc(pauses, overlaps) {
			pauses = append(pauses, &span{from: from, to: to})
		}
	}
	return pauses
}

// sortAttempts puts the attempts' lanes together and in order of number. They were added as workers took them.
func (t *timeline) sortAttempts() {
	isAttempt := func(l *lane) bool { return t.attemptOf[l.Name] > 0 }
	first := slices.IndexFunc(t.Lanes, isAttempt)
	if first < 0 {
		return
	}
	attempts := slices.DeleteFunc(slices.Clone(t.Lanes), func(l *lane) bool { return !isAttempt(l) })
	slices.SortFunc(attempts, func(a, b *lane) int { return cmp.Compare(t.attemptOf[a.Name], t.attemptOf[b.Name]) })
	stages := slices.DeleteFunc(t.Lanes, isAttempt)
	t.Lanes = slices.Insert(stages, first, attempts...)
}

// quiet is the part of a span, around its middle, in which no lane works.
func quiet(s *span, works []*span) (from, to time.Time) {
	from, to = s.from, s.to
	middle := from.Add(s.Length() / 2)
	for _, work := range works {
		if work.from.Before(middle) {
			from = latest(from, work.to)
		} else if work.from.Before(to) {
			to = work.from
		}
	}
	return from, to
}

// A total is the time that all lanes gave to one activity.
type total struct {
	activity
	Length time.Duration
}

// Totals are the chart's legend.
func (t *timeline) Totals() (totals []total) {
	sums := map[activity]time.Duration{}
	for _, l := range t.Lanes {
		for _, s := range l.Spans {
			sums[s.activity] += s.Length()
		}
	}
	for _, doing := range []activity{model, sandbox, own, person, queued, parked, interrupted, unrecorded} {
		if sums[doing] > 0 {
			totals = append(totals, total{doing, sums[doing]})
		}
	}
	return totals
}

// Length is the time from the run's start to its end, or to now.
func (t *timeline) Length() time.Duration { return t.End.Sub(t.Start) }
