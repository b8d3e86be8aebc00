package aws

import (
	"context"
	"errors"
	"fmt"
	"math"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/tadka/tadka/shared/store"
)

const maxBatchGet = 100

// Store is store.Store on one DynamoDB table. Its keys must be UTF-8.
type Store struct {
	client *dynamodb.Client
	table  *string
}

// NewStore uses a table that has the indexes in Keys.
func NewStore(cfg sdk.Config, table string) *Store {
	return &Store{table: &table, client: dynamodb.NewFromConfig(cfg, func(o *dynamodb.Options) {
		o.Retryer = patient(retry.IsErrorRetryableFunc(contended))
	})}
}

func (s *Store) Get(ctx context.Context, keys ...store.Key) ([]*store.Row, error) {
	rows := make([]*store.Row, len(keys))
	err := inBatches(keys, maxBatchGet, func(offset int, batch []store.Key) (err error) {
		if len(batch) == 1 {
			rows[offset], err = s.getOne(ctx, batch[0])
			return err
		}
		return s.getBatch(ctx, batch, rows[offset:])
	})
	if err != nil {
		return nil, err
	}
	return rows, nil
}

func (s *Store) getOne(ctx context.Context, key store.Key) (*store.Row, error) {
	out, err := s.client.GetItem(ctx, &dynamodb.GetItemInput{TableName: s.table, Key: keyItem(key), ConsistentRead: new(true)})
	if err != nil {
		return nil, err
	}
	return toRow(out.Item)
}

var errUnprocessed = errors.New("DynamoDB kept leaving keys unread")

func (s *Store) getBatch(ctx context.Context, keys []store.Key, rows []*store.Row) error {
	place, wanted := make(map[store.Key]int, len(keys)), make([]item, len(keys))
	for i, key := range keys {
		place[key], wanted[i] = i, keyItem(key)
	}
	return resend(ctx, wanted, func(wanted []item) ([]item, error) {
		out, err := s.client.BatchGetItem(ctx, &dynamodb.BatchGetItemInput{
			RequestItems: map[string]types.KeysAndAttributes{*s.table: {Keys: wanted, ConsistentRead: new(true)}},
		})
		if err != nil {
			return nil, err
		}
		for _, it := range out.Responses[*s.table] {
			row, err := toRow(it)
			if err != nil {
				return nil, err
			}
			rows[place[row.Key]] = row
		}
		if left := out.UnprocessedKeys[*s.table].Keys; len(left) > 0 {
			return left, errUnprocessed
		}
		return nil, nil
	})
}

func (s *Store) Query(ctx context.Context, q store.Query) ([]*store.Row, error) {
	keys := Keys[q.Index]
	condition, values := keys.Partition+" = :p", item{":p": text(q.Partition)}
	switch {
	case q.To != "" && q.From > q.To:
		return nil, nil // DynamoDB calls this range an error
	case q.From != "" && q.To != "":
		condition += fmt.Sprintf(" AND %s BETWEEN :f AND :t", keys.Sort)
		values[":f"], values[":t"] = text(q.From), text(q.To)
	case q.From != "":
		condition += fmt.Sprintf(" AND %s >= :f", keys.Sort)
		values[":f"] = text(q.From)
	case q.To != "":
		condition += fmt.Sprintf(" AND %s <= :t", keys.Sort)
		values[":t"] = text(q.To)
	}
	in := &dynamodb.QueryInput{
		TableName: s.table, KeyConditionExpression: &condition, ExpressionAttributeValues: values,
		ScanIndexForward: new(!q.Reverse), ConsistentRead: new(q.Index == store.Primary),
	}
	if q.Index != store.Primary {
		in.IndexName = &keys.Index
	}

	var rows []*store.Row
	for len(rows) < q.Limit {
		in.Limit = new(int32(min(q.Limit-len(rows), math.MaxInt32)))
		out, err := s.client.Query(ctx, in)
		if err != nil {
			return nil, err
		}
		for _, it := range out.Items {
			row, err := toRow(it)
			if err != nil {
				return nil, err
			}
			rows = append(rows, row)
		}
		if in.ExclusiveStartKey = out.LastEvaluatedKey; len(in.ExclusiveStartKey) == 0 {
			break
		}
	}
	return rows, nil
}
