package rig

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strconv"

	"github.com/tadka/tadka/infra/aws"
	"github.com/tadka/tadka/shared/store"
)

// ItemWrite is one write to an item, and the write units that DynamoDB's
// published rules give for it, indexes included.
type ItemWrite struct {
	store.Key
	Units int
	// Stored says that the write left an item, and Expires is its time to live, in Unix seconds.
	Stored  bool
	Expires int64
}

type item map[string]struct {
	S, N string
	B    []byte
	NS   []string
}

type itemKey struct {
	table string
	store.Key
}

// itemState is as much of a stored item as the price of the next write depends on.
type itemState struct {
	bytes   int
	indexes [2]store.Key
}

func (it item) key(index store.Index) store.Key {
	return store.Key{Partition: it[aws.Keys[index].Partition].S, Sort: it[aws.Keys[index].Sort].S}
}

func (it item) state() itemState {
	state := itemState{indexes: [2]store.Key{it.key(store.ByDue), it.key(store.ByListed)}}
	for name, v := range it {
		state.bytes += len(name) + len(v.S) + len(v.B)
		for _, digits := range append(v.NS, v.N) {
			if digits != "" {
				state.bytes += 1 + (len(digits)+1)/2
			}
		}
	}
	return state
}

// meter prices a call's writes, and remembers what they left.
func (r *Rig) meter(operation string, req request, reply *httptest.ResponseRecorder) (writes []ItemWrite) {
	done := reply.Code == http.StatusOK
	switch operation {
	case "dynamodb:UpdateItem":
		var updated struct{ Attributes item }
		_ = json.Unmarshal(reply.Body.Bytes(), &updated) // a failed update has none
		req.Item = updated.Attributes
		fallthrough
	case "dynamodb:PutItem", "dynamodb:DeleteItem":
		return []ItemWrite{r.price(req, 1, done)}
	}
	for _, parts := range req.TransactItems {
		for kind, part := range parts {
			writes = append(writes, r.price(part, 2, done && kind != "ConditionCheck"))
		}
	}
	return writes
}

// price counts each kilobyte of the larger of the old and the new item, even if
// nothing changed, and one unit for each entry put into or taken out of an index.
func (r *Rig) price(req request, factor int, changed bool) ItemWrite {
	key := itemKey{req.TableName, req.Item.key(store.Primary)}
	if req.Key != nil {
		key.Key = req.Key.key(store.Primary)
	}
	before, after := r.items[key], req.Item.state()
	write := ItemWrite{Key: key.Key, Units: factor * (1 + (max(before.bytes, after.bytes, 1)-1)/1024), Stored: changed && req.Item != nil}
	write.Expires, _ = strconv.ParseInt(req.Item[aws.AttrExpires].N, 10, 64) // zero if it has none
	if !changed {
		return write
	}
	r.items[key] = after
	for i, old := range before.indexes {
		for _, entry := range []store.Key{old, after.indexes[i]} {
			if old != after.indexes[i] && entry != (store.Key{}) {
				write.Units++
			}
		}
	}
	return write
}
