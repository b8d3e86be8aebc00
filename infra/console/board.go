package console

import (
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/value"
)

const maxMessagePreviewBytes = 160

// board is a page of a route's messages, the failed ones first.
type board struct {
	Counts   []statusCount
	Messages []message
	Pager    pager
}

type statusCount struct {
	Status, Link string
	Count        int
	Chosen       bool
}

type message struct {
	Index                int
	Status, Input, Error string
	Rules                value.List
}

// buildBoard lists only the messages of selectedStatus, unless that is empty.
func buildBoard(messages *ops.Messages, at address, selectedStatus string, from int) (*board, error) {
	statuses, indexesByStatus := messages.ListStatuses(), map[string][]int{}
	for index, status := range statuses {
		indexesByStatus[status] = append(indexesByStatus[status], index)
	}
	formatStatus := strings.NewReplacer("_", " ").Replace
	b := &board{Counts: []statusCount{{"all", at.String(), len(statuses), selectedStatus == ""}}}
	var indexes []int
	for _, status := range ops.MessageStatuses {
		if count := len(indexesByStatus[status]); count > 0 {
			b.Counts = append(b.Counts, statusCount{formatStatus(status), at.With("show", status).String(), count, selectedStatus == status})
		}
		if selectedStatus == "" || selectedStatus == status {
			indexes = slices.Concat(indexes, indexesByStatus[status])
		}
	}
	pages, low, high := paged(at.With("show", selectedStatus), "from", from, rowsInInspector, len(indexes))
	b.Pager = pages
	for _, index := range indexes[low:high] {
		loaded, err := messages.Load(index)
		if err != nil {
			return nil, err
		}
		shown := message{Index: index, Status: formatStatus(statuses[index]), Error: loaded.Error, Rules: loaded.Rules}
		if loaded.Input != nil {
			shown.Input = ops.Preview(loaded.Input, maxMessagePreviewBytes)
		}
		b.Messages = append(b.Messages, shown)
	}
	return b, nil
}
