package runs

import (
	"strconv"
	"strings"
)

// jobPart is one of the three parts of an id such as "7-execute-2". The last is there only in one of several attempts.
func jobPart(job string, n int) string { return strings.SplitN(job+"--", "-", 4)[n] }

// JobNumber is the place of a job among its run's, from its id.
func JobNumber(job string) uint32 {
	n, _ := strconv.ParseUint(jobPart(job, 0), 10, 32)
	return uint32(n)
}

// JobKind is the word for a job's kind, such as "execute".
func JobKind(job string) string { return jobPart(job, 1) }

// JobAttempt is the number of the attempt that a job belongs to, or zero.
func JobAttempt(job string) uint32 {
	n, _ := strconv.ParseUint(jobPart(job, 2), 10, 32)
	return uint32(n)
}
