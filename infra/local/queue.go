package local

import (
	"slices"

	"github.com/tadka/tadka/shared/engine"
)

const (
	// sharedWorkerCount is the number of workers that all recipes share.
	sharedWorkerCount = 256
	// reservedWorkerCount is how many jobs a recipe may run although the shared
	// workers are busy, so that another recipe's slow target does not stop it.
	reservedWorkerCount = 32
	// maxWorkerCount bounds the reserved workers too, except for each recipe's first.
	maxWorkerCount = 1024
	// maxSyncCallCount bounds a recipe's running jobs for a sync call, which shares its caller's worker.
	maxSyncCallCount = 2 * sharedWorkerCount
)

// fairQueue holds notifications by recipe, and gives each free worker to the
// recipe that is running the fewest jobs. It is not safe for concurrent use.
type fairQueue struct {
	byRecipe map[string]*recipeQueue
	// backlogged are the queues that have a pending notification, in order of arrival.
	backlogged  []*recipeQueue
	workerCount int
}

type recipeQueue struct {
	pending      []engine.Notification
	runningCount int
}

func (q *fairQueue) getRecipeQueue(recipe string) *recipeQueue {
	if q.byRecipe == nil {
		q.byRecipe = map[string]*recipeQueue{}
	}
	if q.byRecipe[recipe] == nil {
		q.byRecipe[recipe] = new(recipeQueue)
	}
	return q.byRecipe[recipe]
}

func (q *fairQueue) push(notification engine.Notification) {
	queue := q.getRecipeQueue(notification.Recipe)
	if len(queue.pending) == 0 {
		q.backlogged = append(q.backlogged, queue)
	}
	queue.pending = append(queue.pending, notification)
}

func (q *fairQueue) hasFreeWorker(queue *recipeQueue) bool {
	return q.workerCount < sharedWorkerCount || queue.runningCount == 0 ||
		(queue.runningCount < reservedWorkerCount && q.workerCount < maxWorkerCount)
}

// pop takes a worker and the next notification for it. The caller must call release.
func (q *fairQueue) pop() (_ engine.Notification, ok bool) {
	if len(q.backlogged) == 0 {
		return engine.Notification{}, false
	}
	queue := slices.MinFunc(q.backlogged, func(a, b *recipeQueue) int { return a.runningCount - b.runningCount })
	if !q.hasFreeWorker(queue) {
		return engine.Notification{}, false
	}
	notification := queue.pending[0]
	queue.pending = queue.pending[1:]
	if len(queue.pending) == 0 {
		queue.pending, q.backlogged = nil, slices.DeleteFunc(q.backlogged, func(other *recipeQueue) bool { return other == queue })
	}
	queue.runningCount, q.workerCount = queue.runningCount+1, q.workerCount+1
	return notification, true
}

// tryAcquire admits a direct invocation. If it returns true, the caller must call release.
func (q *fairQueue) tryAcquire(recipe string, isSyncCall bool) bool {
	queue := q.getRecipeQueue(recipe)
	switch {
	case isSyncCall && queue.runningCount < maxSyncCallCount:
	case !isSyncCall && len(queue.pending) == 0 && q.hasFreeWorker(queue):
		q.workerCount++
	default:
		return false
	}
	queue.runningCount++
	return true
}

func (q *fairQueue) release(recipe string, isSyncCall bool) {
	q.byRecipe[recipe].runningCount--
	if !isSyncCall {
		q.workerCount--
	}
}

// takeAll removes and returns every pending notification.
func (q *fairQueue) takeAll() (notifications []engine.Notification) {
	for _, queue := range q.backlogged {
		notifications, queue.pending = append(notifications, queue.pending...), nil
	}
	q.backlogged = nil
	return notifications
}
