package s3

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/tadka/tadka/shared/connector/filestore"
)

func (b *bucket) headObject(ctx context.Context, objectKey *string) (*s3.HeadObjectOutput, error) {
	head, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: b.name, Key: objectKey})
	return head, b.convertError(err)
}

// runConditionalWrite checks expected against the ETag of objectKey, and passes that ETag to send
// for its If-Match header. The check also protects services that ignore the header.
func (b *bucket) runConditionalWrite(
	ctx context.Context, objectKey *string, expected filestore.Precondition, write filestore.Write, send func(ctx context.Context, ifMatch *string) error,
) (*s3.HeadObjectOutput, error) {
	head, err := b.headObject(ctx, objectKey)
	if err != nil {
		return nil, err
	}
	if err := expected.CheckETag(trimETag(head.ETag)); err != nil {
		return nil, err
	}
	if expected.Version != "" && expected.Version != trimETag(head.ETag) {
		return nil, filestore.ErrReplaced
	}
	err = b.runWrite(ctx, write.IsIdempotent, func(ctx context.Context) error { return send(ctx, head.ETag) })
	if errors.Is(err, fs.ErrExist) { // status 412
		return nil, filestore.ErrReplaced
	}
	return head, err
}

func (b *bucket) Put(ctx context.Context, key string, content io.Reader, write filestore.Write) error {
	objectKey, err := b.resolveKey(key)
	if err != nil {
		return err
	}
	input := &transfermanager.UploadObjectInput{Bucket: b.name, Key: objectKey, Body: content, ContentType: &write.ContentType}
	if write.IsExclusive {
		input.IfNoneMatch = new("*")
	}
	return b.uploadObject(ctx, input, write.IsIdempotent)
}

func (b *bucket) uploadObject(ctx context.Context, input *transfermanager.UploadObjectInput, isIdempotent bool) error {
	return b.runWrite(ctx, isIdempotent, func(ctx context.Context) error {
		_, err := b.uploader.UploadObject(ctx, input)
		return err
	})
}

func (b *bucket) Copy(ctx context.Context, from, to string, expected filestore.Precondition, write filestore.Write) (string, error) {
	source, err := b.copyObject(ctx, from, to, expected, write)
	if err != nil {
		return "", err
	}
	return trimETag(source.ETag), nil
}

// copyObject returns the metadata of the object that it copied.
func (b *bucket) copyObject(ctx context.Context, from, to string, expected filestore.Precondition, write filestore.Write) (*s3.HeadObjectOutput, error) {
	sourceKey, sourceErr := b.resolveKey(from)
	targetKey, targetErr := b.resolveKey(to)
	if err := cmp.Or(sourceErr, targetErr); err != nil {
		return nil, err
	}
	source := *b.name + "/" + strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(*sourceKey))
	return b.runConditionalWrite(ctx, sourceKey, expected, write, func(ctx context.Context, ifMatch *string) error {
		_, err := b.client.CopyObject(ctx, &s3.CopyObjectInput{Bucket: b.name, Key: targetKey, CopySource: &source, CopySourceIfMatch: ifMatch})
		return err
	})
}

// Move copies the object, and in its second phase deletes the version that it copied.
// The state is that version and the object's origin.
func (b *bucket) Move(ctx context.Context, from, to string, expected filestore.Precondition, state string, write filestore.Write) (string, error) {
	if state == "" {
		source, err := b.copyObject(ctx, from, to, expected, write)
		if err != nil {
			return "", err
		}
		return trimETag(source.ETag) + " " + parseAppendLog(source.Metadata, source.ETag).origin, nil
	}
	version, origin, _ := strings.Cut(state, " ")
	err := b.Delete(ctx, from, filestore.Precondition{Version: version}, write)
	if !errors.Is(err, filestore.ErrReplaced) {
		return "", err
	}
	// The copied version has moved and its successor stays, unless an append has repeated its content there.
	successor, err := b.headObject(ctx, new(b.root+from))
	if err == nil && parseAppendLog(successor.Metadata, successor.ETag).origin == origin {
		return "", filestore.ErrChangedDuringMove
	}
	return "", filestore.IgnoreNotExist(err)
}

func (b *bucket) Delete(ctx context.Context, key string, expected filestore.Precondition, write filestore.Write) error {
	objectKey, err := b.resolveKey(key)
	if err != nil {
		return err
	}
	if expected == (filestore.Precondition{}) {
		return b.deleteObject(ctx, objectKey, write.IsIdempotent)
	}
	_, err = b.runConditionalWrite(ctx, objectKey, expected, write, func(ctx context.Context, ifMatch *string) error {
		_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: b.name, Key: objectKey, IfMatch: ifMatch})
		return err
	})
	return filestore.IgnoreNotExist(err)
}

func (b *bucket) deleteObject(ctx context.Context, objectKey *string, isIdempotent bool) error {
	return b.runWrite(ctx, isIdempotent, func(ctx context.Context) error {
		_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: b.name, Key: objectKey})
		return err
	})
}
