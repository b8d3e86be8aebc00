package aws

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/tadka/tadka/shared/store"
)

// Attributes have short names because their names are billed as data.
const (
	attrVersion = "v"
	attrData    = "d"
	attrMembers = "m"
	// AttrExpires is the table's time-to-live attribute.
	AttrExpires = "x"
)

// KeySchema names an index and the attributes of its key, which are strings.
type KeySchema struct{ Index, Partition, Sort string }

// Keys are the table's own key and those of its keys-only indexes.
var Keys = [...]KeySchema{
	store.Primary:  {"", "p", "s"},
	store.ByDue:    {"due", "dp", "ds"},
	store.ByListed: {"listed", "lp", "ls"},
}

type item = map[string]types.AttributeValue

func text(s string) types.AttributeValue { return &types.AttributeValueMemberS{Value: s} }

func number[N uint64 | int64](n N) types.AttributeValue {
	return &types.AttributeValueMemberN{Value: fmt.Sprint(n)}
}

func numberSet(members []int) types.AttributeValue {
	set := make([]string, len(members))
	for i, member := range members {
		set[i] = strconv.Itoa(member)
	}
	return &types.AttributeValueMemberNS{Value: set}
}

func (k KeySchema) write(it item, key store.Key) item {
	if key != (store.Key{}) {
		it[k.Partition], it[k.Sort] = text(key.Partition), text(key.Sort)
	}
	return it
}

func (k KeySchema) read(it item) (key store.Key) {
	if partition, ok := it[k.Partition].(*types.AttributeValueMemberS); ok {
		key.Partition = partition.Value
	}
	if sort, ok := it[k.Sort].(*types.AttributeValueMemberS); ok {
		key.Sort = sort.Value
	}
	return key
}

func keyItem(key store.Key) item { return Keys[store.Primary].write(item{}, key) }

func toItem(row store.Row) item {
	it := keyItem(row.Key)
	Keys[store.ByDue].write(it, row.Due)
	Keys[store.ByListed].write(it, row.Listed)
	it[attrVersion] = number(row.Version)
	if len(row.Data) > 0 {
		it[attrData] = &types.AttributeValueMemberB{Value: row.Data}
	}
	if len(row.Members) > 0 {
		it[attrMembers] = numberSet(row.Members)
	}
	if !row.Expires.IsZero() {
		it[AttrExpires] = number(row.Expires.Unix())
	}
	return it
}

// toRow gives nil for an empty item, which is how DynamoDB says "absent".
func toRow(it item) (*store.Row, error) {
	if len(it) == 0 {
		return nil, nil
	}
	row := &store.Row{Key: Keys[store.Primary].read(it), Due: Keys[store.ByDue].read(it), Listed: Keys[store.ByListed].read(it)}
	var failures error
	parse := func(digits string) uint64 {
		n, err := strconv.ParseUint(digits, 10, 64)
		failures = errors.Join(failures, err)
		return n
	}
	if version, ok := it[attrVersion].(*types.AttributeValueMemberN); ok {
		row.Version = parse(version.Value)
	}
	if data, ok := it[attrData].(*types.AttributeValueMemberB); ok {
		row.Data = data.Value
	}
	if members, ok := it[attrMembers].(*types.AttributeValueMemberNS); ok {
		for _, member := range members.Value {
			row.Members = append(row.Members, int(parse(member)))
		}
		slices.Sort(row.Members)
	}
	if expires, ok := it[AttrExpires].(*types.AttributeValueMemberN); ok {
		row.Expires = time.Unix(int64(parse(expires.Value)), 0)
	}
	if failures != nil {
		return nil, fmt.Errorf("the item %v is damaged: %w", row.Key, failures)
	}
	return row, nil
}
