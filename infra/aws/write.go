package aws

import (
	"context"
	"errors"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/tadka/tadka/shared/store"
)

const oldItem = types.ReturnValuesOnConditionCheckFailureAllOld

func (s *Store) Write(ctx context.Context, mode store.Mode, writes ...store.Write) ([]store.Outcome, error) {
	if err := store.CheckWrites(mode, writes); err != nil {
		return nil, err
	}
	outcomes := make([]store.Outcome, len(writes))
	var err error
	switch {
	case mode == store.InOrder:
		for i, w := range writes {
			if outcomes[i], err = s.writeOne(ctx, w); err != nil || outcomes[i].Conflict {
				break
			}
		}
	case mode == store.Atomic && slices.ContainsFunc(writes, func(write store.Write) bool { return write.Verb == store.AddMembers }):
		return nil, errors.New("an atomic call cannot add members, since a DynamoDB transaction returns no updated row")
	// A transaction costs double, and one write is atomic without it.
	case mode == store.Atomic && len(writes) > 1:
		err = s.transact(ctx, writes, outcomes)
	default:
		err = inBatches(writes, 1, func(i int, one []store.Write) (err error) {
			outcomes[i], err = s.writeOne(ctx, one[0])
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	return outcomes, nil
}

func (s *Store) writeOne(ctx context.Context, w store.Write) (store.Outcome, error) {
	condition, values := conditionOf(w)
	var err error
	switch w.Verb {
	case store.Put:
		_, err = s.client.PutItem(ctx, &dynamodb.PutItemInput{
			TableName: s.table, Item: toItem(w.Row),
			ConditionExpression: condition, ExpressionAttributeValues: values, ReturnValuesOnConditionCheckFailure: oldItem,
		})
	case store.Delete:
		_, err = s.client.DeleteItem(ctx, &dynamodb.DeleteItemInput{
			TableName: s.table, Key: keyItem(w.Key),
			ConditionExpression: condition, ExpressionAttributeValues: values, ReturnValuesOnConditionCheckFailure: oldItem,
		})
	case store.Check:
		return s.check(ctx, w)
	default:
		return s.update(ctx, w)
	}
	if failed, ok := errors.AsType[*types.ConditionalCheckFailedException](err); ok {
		return conflict(w, failed.Item)
	}
	return store.Outcome{}, err
}

func conditionOf(w store.Write) (*string, item) {
	switch w.If {
	case store.IfAbsent:
		return new("attribute_not_exists(" + Keys[store.Primary].Partition + ")"), nil
	case store.IfVersion:
		return new(attrVersion + " = :v"), item{":v": number(w.Expect)}
	}
	return nil, nil
}

// conflict is the outcome of a write whose condition failed on found. The SDK
// resends a write whose reply was lost, and that one finds its own nonce.
func conflict(w store.Write, found item) (store.Outcome, error) {
	row, err := toRow(found)
	if err != nil || w.Verb == store.Put && row != nil && row.Version == w.Version {
		return store.Outcome{}, err
	}
	return store.Outcome{Conflict: true, Row: row}, nil
}

// check tests a condition that stands alone, for the price of a read.
func (s *Store) check(ctx context.Context, w store.Write) (store.Outcome, error) {
	row, err := s.getOne(ctx, w.Key)
	if w.If == store.IfAbsent && row != nil || w.If == store.IfVersion && (row == nil || row.Version != w.Expect) {
		return store.Outcome{Conflict: true, Row: row}, err
	}
	return store.Outcome{}, err
}

func (s *Store) update(ctx context.Context, w store.Write) (store.Outcome, error) {
	// Setting the version makes the item, even if nothing else here would.
	set, rest := "SET "+attrVersion+" = if_not_exists("+attrVersion+", :v)", ""
	values := item{":v": number(uint64(0))}
	var condition *string
	if w.Verb == store.SetData {
		set, condition = "SET "+attrVersion+" = :v", new(attrVersion+" IN (:e, :v)")
		values[":v"], values[":e"] = number(w.Version), number(w.Expect)
		if w.Expect == 0 {
			*condition += " OR attribute_not_exists(" + attrVersion + ")"
		}
	}
	if w.Expires.IsZero() {
		rest = " REMOVE " + AttrExpires
	} else {
		set += ", " + AttrExpires + " = :x"
		values[":x"] = number(w.Expires.Unix())
	}
	switch {
	case w.Verb == store.SetData:
		set += ", " + attrData + " = :d"
		values[":d"] = &types.AttributeValueMemberB{Value: append([]byte{}, w.Data...)}
	case len(w.Members) == 0: // DynamoDB has no empty set
	case w.Verb == store.AddMembers:
		rest += " ADD " + attrMembers + " :m"
		values[":m"] = numberSet(w.Members)
	default:
		rest += " DELETE " + attrMembers + " :m"
		values[":m"] = numberSet(w.Members)
	}
	out, err := s.client.UpdateItem(ctx, &dynamodb.UpdateItemInput{
		TableName: s.table, Key: keyItem(w.Key), UpdateExpression: new(set + rest),
		ExpressionAttributeValues: values, ReturnValues: types.ReturnValueAllNew,
		ConditionExpression: condition, ReturnValuesOnConditionCheckFailure: oldItem,
	})
	if failed, ok := errors.AsType[*types.ConditionalCheckFailedException](err); ok {
		return conflict(w, failed.Item)
	}
	if err != nil {
		return store.Outcome{}, err
	}
	row, err := toRow(out.Attributes)
	return store.Outcome{Row: row}, err
}

func (s *Store) transact(ctx context.Context, writes []store.Write, outcomes []store.Outcome) error {
	items := make([]types.TransactWriteItem, len(writes))
	for i, w := range writes {
		condition, values := conditionOf(w)
		switch w.Verb {
		case store.Put:
			items[i].Put = &types.Put{
				TableName: s.table, Item: toItem(w.Row),
				ConditionExpression: condition, ExpressionAttributeValues: values, ReturnValuesOnConditionCheckFailure: oldItem,
			}
		case store.Delete:
			items[i].Delete = &types.Delete{
				TableName: s.table, Key: keyItem(w.Key),
				ConditionExpression: condition, ExpressionAttributeValues: values, ReturnValuesOnConditionCheckFailure: oldItem,
			}
		default:
			items[i].ConditionCheck = &types.ConditionCheck{
				TableName: s.table, Key: keyItem(w.Key),
				ConditionExpression: condition, ExpressionAttributeValues: values, ReturnValuesOnConditionCheckFailure: oldItem,
			}
		}
	}
	_, err := s.client.TransactWriteItems(ctx, &dynamodb.TransactWriteItemsInput{TransactItems: items})
	reasons := cancellation(err)
	if len(reasons) != len(writes) || !slices.ContainsFunc(reasons, failedCondition) {
		return err
	}
	for i, reason := range reasons {
		if !failedCondition(reason) {
			continue
		}
		if outcomes[i], err = conflict(writes[i], reason.Item); err != nil || !outcomes[i].Conflict {
			clear(outcomes) // one write happened on an earlier try, so all did
			return err
		}
	}
	return nil
}

func cancellation(err error) []types.CancellationReason {
	if cancelled, ok := errors.AsType[*types.TransactionCanceledException](err); ok {
		return cancelled.CancellationReasons
	}
	return nil
}

func cancelledFor(err error, codes ...string) bool {
	return slices.ContainsFunc(cancellation(err), func(reason types.CancellationReason) bool {
		return slices.Contains(codes, sdk.ToString(reason.Code))
	})
}

func failedCondition(reason types.CancellationReason) bool {
	return sdk.ToString(reason.Code) == "ConditionalCheckFailed"
}

// contended finds the failures that another try may cure and that the SDK does not retry.
func contended(err error) sdk.Ternary {
	busy := throttled(err) || cancelledFor(err, "TransactionConflict")
	if busy && !slices.ContainsFunc(cancellation(err), failedCondition) || hasCode(err, "TransactionConflictException") {
		return sdk.TrueTernary
	}
	return sdk.UnknownTernary
}
