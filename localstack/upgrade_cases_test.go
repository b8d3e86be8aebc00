//go:build unix

package localstack

// upgradeCase is one job of the format 1 fixture, with its children.
type upgradeCase struct {
	// name is the job's input, and the first segment of each request's path.
	name   string
	recipe string

	// failedRequest is answered once with status 422 while the fixture is written,
	// and blockedRequest is not answered before the server is killed.
	failedRequest, blockedRequest string
	// isRestarted means that the release restarted the job after failedRequest.
	isRestarted bool
	// isPaused means that the recipe was paused, during blockedRequest if that is set.
	isPaused bool

	// storedStatus and storedRequests are the state in the fixture. A job whose
	// storedStatus is failed is restarted after the upgrade.
	storedStatus   string
	storedRequests string

	// expectedRequests are all those after the upgrade. Request lists are sorted and space-separated.
	expectedRequests string
	// expectedJob has fields of `jobs show --json`. The status is succeeded unless it is given.
	expectedJob fields
}

var upgradeCases = []upgradeCase{
	{
		name: "sleep", recipe: "sleep", storedStatus: "waiting", storedRequests: "before",
		expectedRequests: "after", expectedJob: fields{"result.response": 1},
	},
	{
		name: "snapshot", recipe: "snapshot", storedStatus: "waiting", storedRequests: "before",
		expectedRequests: "a b", expectedJob: fields{"result.response": 1, "result.totals": "[4501500 9003000]"},
	},
	{
		name: "async-wait", recipe: "async-wait", storedStatus: "waiting", storedRequests: "a b c",
		expectedRequests: "b-after c-after", expectedJob: fields{"result.items": "[a b c]"},
	},
	{
		name: "sync-call", recipe: "sync-call", storedStatus: "waiting", storedRequests: "a",
		expectedRequests: "a-after", expectedJob: fields{"result.item": "a"},
	},
	{name: "slot-holder", recipe: "serial", storedStatus: "waiting", storedRequests: "before", expectedRequests: "after"},
	{name: "queued", recipe: "serial", storedStatus: "queued", expectedRequests: "after before"},
	{
		name: "paused", recipe: "pausable", blockedRequest: "before", isPaused: true, storedStatus: "waiting", storedRequests: "before",
		expectedRequests: "after",
	},
	{name: "paused-before-start", recipe: "pausable", isPaused: true, storedStatus: "queued", expectedRequests: "after before"},
	{
		name: "killed-post", recipe: "requests", blockedRequest: "last", storedStatus: "running", storedRequests: "first keyed last",
		expectedJob: fields{"status": "failed", "error.type": "outcome_unknown", "error.step": "last"},
	},
	{
		name: "killed-first-post", recipe: "requests", blockedRequest: "first", storedStatus: "running", storedRequests: "first",
		expectedJob: fields{"status": "failed", "error.type": "outcome_unknown", "error.step": "first"},
	},
	{
		name: "killed-idempotent", recipe: "requests", blockedRequest: "keyed", storedStatus: "running", storedRequests: "first keyed",
		expectedRequests: "keyed last", expectedJob: fields{"result.response": 1},
	},
	{
		name: "failed", recipe: "requests", failedRequest: "keyed", storedStatus: "failed", storedRequests: "first keyed",
		expectedRequests: "keyed last", expectedJob: fields{"attempt": 2, "result.response": 1},
	},
	{
		name: "failed-continue", recipe: "continue", failedRequest: "a", storedStatus: "failed", storedRequests: "a b c",
		expectedRequests: "a", expectedJob: fields{"attempt": 2, "result.succeeded_count": 3},
	},
	{
		name: "failed-batches", recipe: "batches", failedRequest: "c", storedStatus: "failed", storedRequests: "a b c d",
		expectedRequests: "c e f", expectedJob: fields{"attempt": 2, "result.items": "[a b c d e f]"},
	},
	{
		name: "failed-batches-continue", recipe: "batches-continue", failedRequest: "a", storedStatus: "failed", storedRequests: "a b c d",
		expectedRequests: "a", expectedJob: fields{"attempt": 2, "result.succeeded_count": 4},
	},
	{
		name: "failed-twice-batches-continue", recipe: "batches-continue", failedRequest: "a", isRestarted: true,
		storedStatus: "failed", storedRequests: "a b c d",
		expectedRequests: "a", expectedJob: fields{"attempt": 3, "result.succeeded_count": 4},
	},
	{
		name: "failed-continue-async", recipe: "continue-async", failedRequest: "a", storedStatus: "failed", storedRequests: "a b child-b",
		expectedRequests: "a child-a", expectedJob: fields{"attempt": 2, "result.succeeded_count": 2},
	},
	{
		name: "failed-rollback", recipe: "rollback", failedRequest: "b", storedStatus: "failed", storedRequests: "a b undo-a",
		expectedRequests: "a b", expectedJob: fields{"attempt": 2},
	},
	{
		name: "restarted-continue", recipe: "continue", failedRequest: "a", isRestarted: true, storedStatus: "waiting", storedRequests: "a a b c",
		expectedJob: fields{"attempt": 2, "result.succeeded_count": 3, "earlier_attempts.0.then": "restart from the failed step"},
	},
	{
		name: "restarted-batches", recipe: "batches", failedRequest: "b", isRestarted: true, storedStatus: "waiting", storedRequests: "a b b c d",
		expectedRequests: "c-after e f", expectedJob: fields{"attempt": 2, "result.items": "[a b c d e f]"},
	},
	{
		name: "transaction", recipe: "transaction", storedStatus: "waiting",
		expectedJob: fields{"result.total_inside": 3, "result.amounts": "[3 4]"},
	},
	{
		name: "rollback-completed", recipe: "rollback-sleep", storedStatus: "waiting", storedRequests: "a undo-a",
		expectedJob: fields{"result.statuses": "[rolled_back failed]"},
	},
	{
		name: "rollback-pending", recipe: "rollback-sleep", storedStatus: "waiting", storedRequests: "a",
		expectedRequests: "undo-a", expectedJob: fields{"result.statuses": "[rolled_back failed]"},
	},
	{name: "lookup", recipe: "lookup", storedStatus: "waiting", expectedJob: fields{"result.before": "1.08", "result.after": "1.09"}},
	{name: "blob", recipe: "blob", storedStatus: "waiting", expectedRequests: "after", expectedJob: fields{"result.length": 80000}},
	{
		name: "block-timeout", recipe: "block-timeout", storedStatus: "waiting", storedRequests: "outer-catch",
		expectedJob: fields{"result.type": "timeout"},
	},
	{
		name: "pending-action", recipe: "pending-action", storedStatus: "waiting", storedRequests: "submit",
		expectedJob: fields{"result.query_id": snowflakeHandle, "result.rows.0.REGION": "north"},
	},
}
