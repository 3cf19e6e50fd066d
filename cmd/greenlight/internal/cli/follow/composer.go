package follow

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
)

// keyInterval is how often typed keys are taken in.
const keyInterval = 25 * time.Millisecond

// A composer sends the lines that a person types while a run works.
type composer struct {
	screen   *ui.Screen
	client   *client.Client
	keyboard ui.Keyboard
	// draft is nil while no model could be told anything.
	draft *ui.Draft
}

// mayCompose reports whether typed lines are clearly meant for the model. With output that is piped,
// they may be a pager's; and a screen that cannot redraw shows no invitation to type.
func mayCompose(a *app.App) bool { return a.Stdout.Live && a.Stderr.Live && ui.OwnsKeyboard() }

func (c *composer) open() {
	if c.draft == nil {
		c.draft = new(ui.Draft)
		c.keyboard.Read() // what was typed before the invitation is no message
	}
}

// close gives the terminal back, and reports whether a line was half typed. That line is shown, so that it is not lost.
func (c *composer) close() (interrupted bool) {
	if c.draft == nil {
		return false
	}
	entered := c.draft.Type(c.keyboard.Read())
	unfinished := c.draft.Take()
	c.keyboard.Release()
	c.draft = nil
	if entered+unfinished != "" {
		c.showUnsent("it was still being typed", entered+unfinished)
	}
	return unfinished != ""
}

// takeKeys sends a line once it is entered, and reports whether anything was typed.
func (c *composer) takeKeys(ctx context.Context, run *pb.Run) (typed bool) {
	if c.draft == nil {
		return false
	}
	keys := c.keyboard.Read()
	text := c.draft.Type(keys)
	switch {
	case text == "":
	case isEarlyAnswer(text):
		c.showUnsent("it looks like an answer, and nothing has been asked yet", text)
	default:
		// The run's own events show a message that was taken. One that was not is no reason to stop following.
		if _, err := c.client.Tell(ctx, run.GetId(), text); err != nil {
			c.showUnsent(client.Message(err), text)
		}
	}
	return len(keys) > 0
}

// isEarlyAnswer reports whether a line was most likely typed ahead for a gate. As a message it would mean nothing, and cost a call.
func isEarlyAnswer(text string) bool {
	return len(text) == 1 || slices.Contains([]string{"yes", "approve"}, strings.ToLower(text))
}

func (c *composer) showUnsent(why, text string) {
	c.screen.Warn("Not sent: " + prose.Line(why))
	c.screen.Prose(prose.Indented("  > ", text)...)
}
