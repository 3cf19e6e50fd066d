// Package links spells the paths of the review page that are given out elsewhere.
package links

import "net/url"

// OneTimePrefix is the path of a sign-in link, up to its code.
const OneTimePrefix = "/signin/link/"

// Run is the path of a run's page.
func Run(id string) string { return "/runs/" + id }

// OneTime is the path of a sign-in link. It lands on a run, or with no id on the inbox.
func OneTime(code, runID string) string {
	if runID == "" {
		return OneTimePrefix + code
	}
	return OneTimePrefix + code + Run(url.PathEscape(runID))
}
