package guest

// Where the guest's files are in a pod's containers.
const (
	// PodHome is a volume that any user may write.
	PodHome = "/.greenlight"
	// PodPrograms is a volume that only the init container may write.
	PodPrograms = PodHome + "/bin"
	// PodProgram is the guest.
	PodProgram = PodPrograms + "/guest"

	podState  = PodHome + "/state"
	podSocket = PodHome + "/streams"
)

// OpenNetwork is what the guest says when it has reached the canary.
const OpenNetwork = "the pod can reach the executor"
