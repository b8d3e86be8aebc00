package ops

import (
	"slices"

	"github.com/tadka/tadka/shared/history"
	"github.com/tadka/tadka/shared/job"
)

// maxRetainedFailures bounds the failed runs that are retained from omitted iterations.
const maxRetainedFailures = 200

// runNode is a step run and the retained runs inside it.
type runNode struct {
	run      *history.StepRun
	children []*runNode
	// isPruned is set once the node has survived pruneNodes, so that its failure counts once.
	isPruned bool
}

// openBlock holds the ended runs of a block that has not ended.
type openBlock struct {
	// iterations are the first and the latest iterations. A block that is no loop has one.
	iterations [][]*runNode
	// pruned are the runs that were retained from the iterations between those.
	pruned []*runNode
}

// iterationWindow retains the first and last size iterations of each loop, and
// from the others the runs that did not succeed. A size of 0 retains every run.
type iterationWindow struct {
	size int
	// blocks is keyed by the block's StepRun.Order. The top level is 0.
	blocks                     map[int]*openBlock
	failureCount, omittedCount int
}

// addRun takes runs in the order that they end.
func (w *iterationWindow) addRun(run *history.StepRun) {
	node := &runNode{run: run, children: w.closeBlock(run.Order)}
	block := w.blocks[run.Within]
	if block == nil {
		block = new(openBlock)
		w.blocks[run.Within] = block
	}
	last := len(block.iterations) - 1
	if last >= 0 && slices.Equal(block.iterations[last][0].run.Iterations, run.Iterations) {
		block.iterations[last] = append(block.iterations[last], node)
		return
	}
	block.iterations = append(block.iterations, []*runNode{node})
	if w.size > 0 && len(block.iterations)-w.size > w.size {
		block.pruned = append(block.pruned, w.pruneNodes(block.iterations[w.size])...)
		block.iterations = slices.Delete(block.iterations, w.size, w.size+1)
	}
}

// closeBlock removes the block with that order, and returns its retained runs.
func (w *iterationWindow) closeBlock(order int) []*runNode {
	block := w.blocks[order]
	if block == nil {
		return nil
	}
	delete(w.blocks, order)
	return append(block.pruned, slices.Concat(block.iterations...)...)
}

// pruneNodes returns the nodes that did not succeed, or that enclose one that did not.
func (w *iterationWindow) pruneNodes(nodes []*runNode) []*runNode {
	return slices.DeleteFunc(nodes, func(node *runNode) bool {
		if node.isPruned {
			return false
		}
		node.children, node.isPruned = w.pruneNodes(node.children), true
		isOmitted := node.run.Status == job.Succeeded
		if node.run.Status == job.Failed {
			w.failureCount++
			isOmitted = w.failureCount > maxRetainedFailures
		}
		if !isOmitted || len(node.children) > 0 {
			return false
		}
		w.omittedCount++
		return true
	})
}

// collectSteps returns the retained runs in the order that they began. A replay
// that failed may have left blocks open.
func (w *iterationWindow) collectSteps() (steps []*Step) {
	var nodes []*runNode
	for order := range w.blocks {
		nodes = append(nodes, w.closeBlock(order)...)
	}
	for i := 0; i < len(nodes); i++ {
		steps, nodes = append(steps, StepOf(nodes[i].run)), append(nodes, nodes[i].children...)
	}
	slices.SortFunc(steps, func(a, b *Step) int { return a.Order - b.Order })
	return steps
}
