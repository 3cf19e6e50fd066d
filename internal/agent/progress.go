package agent

import (
	"hash/maphash"
	"regexp"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/queue"
)

const (
	nudge     = "Your reply called no tool, so nothing happened. Go on with a tool call; the work ends only through one."
	writeLess = "Your reply ran into the limit on output before it called a tool, so nothing happened. Think and write less in one reply."
	warning   = "You keep making the same calls and getting the same results. Try something different. " +
		"If you cannot, say so through the tool that ends the work. Once more, and the run stops for a person."

	// A cycle of up to longestCycle turns is warned of when it has come round this often.
	longestCycle, warnAtRounds = 3, 3
	maxIdleTurns               = 3
	maxFailedTurns             = 10
)

// A turn is one reply with its results.
type turn struct {
	callsHash    uint64
	results      []string
	idle, cutOff bool
	failed       bool   // every call was a mistake
	text         string // what the model wrote beside its calls
	told         string // what the model was told after it
}

// judgeProgress looks at one job's entries, so a person's "continue" starts the
// count afresh. It returns what to tell the model, or an error to stop with.
func judgeProgress(entries []*pb.Entry) (string, error) {
	turns := lastTurns(entries, longestCycle*(warnAtRounds+1)+maxFailedTurns)
	if len(turns) == 0 {
		return "", nil
	}
	streak := func(holds func(turn) bool) int {
		n := 0
		for n < len(turns) && holds(turns[n]) {
			n++
		}
		return n
	}
	advice := ""
	idle := streak(func(t turn) bool { return t.idle })
	switch {
	case idle >= maxIdleTurns && turns[0].cutOff:
		return "", queue.Stop(pb.Cause_CAUSE_STUCK, "the model called no tool in %d replies, and ran into its limit on output; "+
			"raise that at its server or with --model-body", idle)
	case idle >= maxIdleTurns:
		return "", stopForProse(turns[:idle])
	case idle > 0 && turns[0].cutOff:
		advice = writeLess
	case idle > 0:
		advice = nudge
	case streak(func(t turn) bool { return t.failed }) >= maxFailedTurns:
		return "", queue.Stop(pb.Cause_CAUSE_STUCK, "the model's last %d calls all failed", maxFailedTurns)
	case rounds(turns) > warnAtRounds:
		return "", queue.Stop(pb.Cause_CAUSE_STUCK, "the model keeps making the same calls, even after a warning")
	case rounds(turns) == warnAtRounds && rounds(turns[1:]) < warnAtRounds:
		advice = warning
	}
	if turns[0].told == advice { // by an earlier worker
		return "", nil
	}
	return advice, nil
}

// rounds is how many times the newest turns have repeated, as a cycle of any allowed length.
func rounds(turns []turn) (most int) {
	for length := 1; length <= longestCycle; length++ {
		n := length
		for n < len(turns) && turns[n].repeats(turns[n-length]) {
			n++
		}
		most = max(most, n/length)
	}
	return most
}

// timing is what differs between two runs of a command that say the same.
var timing = regexp.MustCompile(`\d+(\.\d+)? ?m?s\b|duration_ms:? [\d.]+|0x[0-9a-f]{6,}`)

// repeats looks at the results only if the calls are the same, as that is rare and costly.
func (t turn) repeats(other turn) bool {
	return t.callsHash == other.callsHash && slices.EqualFunc(t.results, other.results, func(a, b string) bool {
		return a == b || timing.ReplaceAllString(a, "") == timing.ReplaceAllString(b, "")
	})
}

var seed = maphash.MakeSeed()

// lastTurns returns up to n turns, newest first.
func lastTurns(entries []*pb.Entry, n int) []turn {
	var turns []turn
	current := turn{failed: true}
	mix := func(text string) { current.callsHash = current.callsHash*31 + maphash.String(seed, text) }
	for _, entry := range slices.Backward(entries) {
		switch body := entry.GetBody().(type) {
		case *pb.Entry_Prompt:
			current.told = body.Prompt.GetText()
		case *pb.Entry_ToolResult:
			current.results = append(current.results, body.ToolResult.GetText())
			current.failed = current.failed && body.ToolResult.GetUse().GetFailed()
		case *pb.Entry_Reply:
			for _, call := range body.Reply.GetCalls() {
				mix(call.GetName() + call.GetArguments())
			}
			current.idle, current.cutOff = len(body.Reply.GetCalls()) == 0, body.Reply.GetCutOff()
			current.text = strings.TrimSpace(body.Reply.GetText())
			turns = append(turns, current)
			if len(turns) == n {
				return turns
			}
			current = turn{failed: true}
		}
	}
	return turns
}
