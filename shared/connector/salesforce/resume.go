package salesforce

import (
	"crypto/sha256"

	"github.com/tadka/tadka/shared/connector/web"
	"github.com/tadka/tadka/shared/value"
)

// succeededItems holds the results of the items that an earlier run of a step
// wrote, by the hash of the item. Equal items have one result each.
type succeededItems map[[sha256.Size]byte]value.List

func hashItem(item value.Value) ([sha256.Size]byte, error) {
	data, err := value.AppendJSON(nil, item)
	return sha256.Sum256(data), err
}

// indexSucceededItems reads an action.Call.PartialOutput, which may be nil.
func indexSucceededItems(partialOutput value.Value) (succeededItems, error) {
	index := succeededItems{}
	results, ok := web.At(partialOutput, "results").(value.Sequence)
	if !ok {
		return index, nil
	}
	for entry, err := range results.All() {
		if err != nil {
			return nil, err
		}
		if web.TextAt(entry, "status") != "succeeded" {
			continue
		}
		hash, err := hashItem(web.At(entry, "input"))
		if err != nil {
			return nil, err
		}
		index[hash] = append(index[hash], web.At(entry, "result"))
	}
	return index, nil
}

// takeResult removes and returns the earlier result of item, or nil if it has none.
func (s succeededItems) takeResult(item value.Value) (value.Value, error) {
	if len(s) == 0 {
		return nil, nil
	}
	hash, err := hashItem(item)
	results := s[hash]
	if err != nil || len(results) == 0 {
		return nil, err
	}
	s[hash] = results[1:]
	return results[0], nil
}
