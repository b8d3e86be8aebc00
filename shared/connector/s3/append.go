package s3

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/filestore"
)

// An append rewrites its object on the condition that the ETag is unchanged. The object's
// metadata has an appendLog. Before each attempt, the append stores the log that it read in
// its receipt, so that after a crash the two logs tell whether that attempt was applied.

const (
	appendLogField = "tadka-appends"
	// maxLoggedTokens keeps the log within half of the 2 KB that S3 allows for metadata.
	maxLoggedTokens = 56
	// maxLostResponses is the number of attempts with no response after which the service counts as unavailable.
	maxLostResponses = 3
)

// appendLog is the history of one object. It is zero for a missing object.
type appendLog struct {
	// origin is the ETag before the first append, or the token of the append that created the object.
	origin      string
	appendCount int
	// tokens are those of the last appends.
	tokens []string
}

func parseAppendLog(metadata map[string]string, etag *string) appendLog {
	fields := strings.Split(metadata[appendLogField], ",")
	if len(fields) < 2 {
		return appendLog{origin: trimETag(etag)}
	}
	appendCount, _ := strconv.Atoi(fields[1]) // encodeMetadata wrote it
	return appendLog{origin: fields[0], appendCount: appendCount, tokens: fields[2:]}
}

// encodeMetadata returns a copy of metadata that has the log.
func (l appendLog) encodeMetadata(metadata map[string]string) map[string]string {
	encoded := map[string]string{}
	maps.Copy(encoded, metadata)
	encoded[appendLogField] = strings.Join(append([]string{l.origin, strconv.Itoa(l.appendCount)}, l.tokens...), ",")
	return encoded
}

func (l appendLog) addToken(token string) appendLog {
	tokens := append(slices.Clone(l.tokens), token)
	return appendLog{origin: cmp.Or(l.origin, token), appendCount: l.appendCount + 1, tokens: tokens[max(len(tokens)-maxLoggedTokens, 0):]}
}

// isAttemptApplied reports whether the attempt with token, which read base, is part of l.
func (l appendLog) isAttemptApplied(base appendLog, key, token string) (bool, error) {
	switch {
	case slices.Contains(l.tokens, token) || l.origin == token:
		return true, nil
	case base.origin == "" || l.origin == base.origin && l.appendCount-base.appendCount <= len(l.tokens):
		return false, nil
	}
	return false, action.Errorf(action.TypeUnknown,
		"an append to %s was interrupted, and the file has since been moved, replaced or appended to more than %d times, so the append may or may not have been applied",
		key, maxLoggedTokens)
}

type bucketAppend struct {
	*bucket
	key                   string
	objectKey, receiptKey *string
	merge                 filestore.MergeFunc
	write                 filestore.Write
	// unresolvedBase is the log that an attempt with an unknown outcome read, or nil.
	unresolvedBase    *appendLog
	lostResponseCount int
}

var errAppendConflict = errors.New("the append must be attempted again")

func (b *bucket) Append(ctx context.Context, key string, merge filestore.MergeFunc, write filestore.Write) error {
	objectKey, err := b.resolveKey(key)
	if err != nil {
		return err
	}
	a := &bucketAppend{bucket: b, key: key, objectKey: objectKey, receiptKey: new(filestore.BuildReceiptKey(*objectKey, write.Token)), merge: merge, write: write}
	receipt, err := b.headObject(ctx, a.receiptKey)
	if err == nil {
		a.unresolvedBase = new(parseAppendLog(receipt.Metadata, nil))
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for conflictCount := 1; ; conflictCount++ {
		if err := a.attemptAppend(ctx); !errors.Is(err, errAppendConflict) {
			return err
		}
		if err := filestore.WaitAfterConflict(ctx, conflictCount+3); err != nil {
			return err
		}
	}
}

// RevokeAppend does nothing, since an append to a bucket takes no lock.
func (*bucket) RevokeAppend(context.Context, string, filestore.Write) error { return nil }

func (b *bucket) DeleteReceipt(ctx context.Context, key string, write filestore.Write) error {
	return b.deleteObject(ctx, new(filestore.BuildReceiptKey(b.root+key, write.Token)), true)
}

func (a *bucketAppend) attemptAppend(ctx context.Context) error {
	input := &transfermanager.UploadObjectInput{Bucket: a.name, Key: a.objectKey}
	existing, err := a.client.GetObject(ctx, &s3.GetObjectInput{Bucket: a.name, Key: a.objectKey})
	err = a.convertError(err)
	switch {
	case err == nil:
		input.IfMatch, input.ContentType = existing.ETag, existing.ContentType
	case errors.Is(err, fs.ErrNotExist):
		input.IfNoneMatch, input.ContentType = new("*"), &a.write.ContentType
		existing = &s3.GetObjectOutput{Body: http.NoBody}
	default:
		return err
	}
	defer existing.Body.Close()
	log := parseAppendLog(existing.Metadata, existing.ETag)
	if a.unresolvedBase != nil {
		isApplied, err := log.isAttemptApplied(*a.unresolvedBase, a.key, a.write.Token)
		if errors.As(err, new(*action.Error)) { // a restart is the operator's decision to append again
			_ = a.deleteObject(ctx, a.receiptKey, true)
		}
		if isApplied || err != nil {
			return err
		}
	}
	receipt := &transfermanager.UploadObjectInput{Bucket: a.name, Key: a.receiptKey, Body: strings.NewReader(""), Metadata: log.encodeMetadata(nil)}
	if err := a.uploadObject(ctx, receipt, true); err != nil {
		return err
	}
	input.Metadata = log.addToken(a.write.Token).encodeMetadata(existing.Metadata)
	return a.classifyAttempt(a.uploadMerged(ctx, input, existing.Body), log)
}

func (a *bucketAppend) uploadMerged(ctx context.Context, input *transfermanager.UploadObjectInput, existing io.Reader) error {
	reader, writer := io.Pipe()
	mergeResult := make(chan error, 1)
	go func() {
		err := a.merge(writer, existing)
		writer.CloseWithError(err)
		mergeResult <- err
	}()
	input.Body = reader
	// The SDK must not retry after a lost response, since status 412 would then be ambiguous.
	err := a.uploadObject(ctx, input, false)
	reader.Close()
	if mergeErr := <-mergeResult; mergeErr != nil && !errors.Is(mergeErr, io.ErrClosedPipe) {
		return mergeErr
	}
	return err
}

// classifyAttempt returns errAppendConflict if the attempt that read base and returned err must be repeated.
func (a *bucketAppend) classifyAttempt(err error, base appendLog) error {
	failure, isTyped := errors.AsType[*action.Error](err)
	switch {
	case isTyped && failure.Type == action.TypeUnknown:
		a.unresolvedBase = &base
		a.lostResponseCount++
		if a.lostResponseCount == maxLostResponses { // the receipt makes a later run safe
			return &action.Error{Message: "S3 did not respond to an append to " + a.key, IsUnavailable: true}
		}
		return errAppendConflict
	case errors.Is(err, fs.ErrExist), errors.Is(err, fs.ErrNotExist), isTyped && failure.Status == http.StatusConflict:
		// An earlier attempt that is still in flight may have caused the conflict.
		if a.unresolvedBase != nil {
			a.unresolvedBase = &base
		}
		return errAppendConflict
	}
	return err
}
