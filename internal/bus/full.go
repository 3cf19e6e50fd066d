package bus

import "regexp"

// Full reports whether an error, of this process, git, Docker or NATS, comes from a full disk.
func Full(err error) bool { return err != nil && full.MatchString(err.Error()) }

// Git gives no cause when it has made a lock file and cannot fill it.
var full = regexp.MustCompile(`(?i)no space left on device|disk quota exceeded|out of diskspace|insufficient (storage )?resources` +
	`|failed to write new configuration file|unable to write new.index file|couldn't write '[^']*\.lock'`)
