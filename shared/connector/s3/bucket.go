package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/filestore"
	"github.com/tadka/tadka/shared/connector/web"
)

const partBytes = 8 << 20

// BucketOptions locate a store in a bucket.
type BucketOptions struct {
	Name, Endpoint string
	// Root, if set, ends in a slash and precedes every key. Keys must then pass filestore.CheckKey.
	Root string
}

// NewBucket returns the store in a bucket. It sends no request.
func NewBucket(cfg aws.Config, options BucketOptions) filestore.Store {
	client := s3.NewFromConfig(cfg, func(o *s3.Options) {
		if options.Endpoint != "" {
			o.BaseEndpoint = &options.Endpoint
		}
		o.UsePathStyle = o.BaseEndpoint != nil // a stand-in has no host name for each bucket
		o.APIOptions = append(o.APIOptions, addWriteGuard)
		o.DisableLogOutputChecksumValidationSkipped = true
	})
	return &bucket{name: &options.Name, root: options.Root, client: client, uploader: transfermanager.New(client, func(o *transfermanager.Options) {
		o.PartSizeBytes, o.MultipartUploadThreshold, o.Concurrency = partBytes, partBytes, 2
		o.RequestChecksumCalculation = cfg.RequestChecksumCalculation // it overrides the client's option
	})}
}

type bucket struct {
	name     *string
	root     string
	client   *s3.Client
	uploader *transfermanager.Client
}

func (b *bucket) convertError(err error) error {
	refusal, refused := errors.AsType[smithy.APIError](err)
	response, answered := errors.AsType[*awshttp.ResponseError](err)
	switch {
	case action.IsDialError(err):
		return &action.Error{Message: err.Error(), IsUnavailable: true}
	case !refused || !answered:
		return err
	case refusal.ErrorCode() == "NoSuchKey", refusal.ErrorCode() == "NotFound": // a response to HEAD has no error code
		return fs.ErrNotExist
	case response.HTTPStatusCode() == http.StatusPreconditionFailed:
		return fs.ErrExist
	}
	message := fmt.Sprintf("bucket %s: %s: %s", *b.name, refusal.ErrorCode(), refusal.ErrorMessage())
	if region := response.Response.Header.Get("X-Amz-Bucket-Region"); region != "" && region != b.client.Options().Region {
		message += "; set the connection's region to " + region
	}
	return &action.Error{Status: response.HTTPStatusCode(), Message: message, IsUnavailable: web.IsUnavailableStatus(response.HTTPStatusCode())}
}

func (b *bucket) Test(ctx context.Context) error {
	_, err := b.client.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: b.name, MaxKeys: new(int32(1))})
	return b.convertError(err)
}

func (*bucket) Close() error { return nil }

func (b *bucket) GetLocation() string {
	return aws.ToString(b.client.Options().BaseEndpoint) + "/" + *b.name
}

func (*bucket) NormalizePath(keyOrPrefix string) string { return keyOrPrefix }

func (*bucket) NewEntry(object *filestore.Object, _ *filestore.Listing) action.Entry {
	return filestore.AtomicEntry{Object: object}
}

// resolveKey returns the object key for key.
func (b *bucket) resolveKey(key string) (*string, error) {
	if b.root == "" {
		return &key, nil
	}
	return new(b.root + key), filestore.CheckKey(key)
}

func trimETag(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

// GetCurrentTime is truncated, since S3 stamps files in whole seconds.
func (*bucket) GetCurrentTime() time.Time { return time.Now().Truncate(time.Second) }

func describeObject(key string, etag *string, size *int64, modified *time.Time) filestore.Object {
	at := aws.ToTime(modified)
	return filestore.Object{Key: key, ETag: trimETag(etag), Size: aws.ToInt64(size), ModifiedAt: at, ArrivedAt: at}
}

func (b *bucket) List(ctx context.Context, prefix string, isRecursive bool) iter.Seq2[filestore.Object, error] {
	return func(yield func(filestore.Object, error) bool) {
		// Keys come URL-encoded, since XML cannot hold every one.
		input := &s3.ListObjectsV2Input{Bucket: b.name, Prefix: new(b.root + prefix), EncodingType: types.EncodingTypeUrl}
		if !isRecursive {
			input.Delimiter = new("/")
		}
		pages := s3.NewListObjectsV2Paginator(b.client, input)
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				yield(filestore.Object{}, b.convertError(err))
				return
			}
			for _, o := range page.Contents {
				key := aws.ToString(o.Key)
				if page.EncodingType == types.EncodingTypeUrl {
					key, err = url.QueryUnescape(key)
				}
				// The console makes an empty object for a directory.
				isFile := !strings.HasSuffix(key, "/") && !filestore.IsTemporaryKey(key)
				if isFile && !yield(describeObject(strings.TrimPrefix(key, b.root), o.ETag, o.Size, o.LastModified), err) {
					return
				}
			}
		}
	}
}

type bucketDownload struct {
	io.ReadCloser
	etag string
}

func (d bucketDownload) GetVersion() string { return d.etag }

func (b *bucket) Get(ctx context.Context, key string, expected filestore.Precondition) (filestore.Object, filestore.Download, error) {
	objectKey, err := b.resolveKey(key)
	if err != nil {
		return filestore.Object{}, nil, err
	}
	out, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: b.name, Key: objectKey})
	if err != nil {
		return filestore.Object{}, nil, b.convertError(err)
	}
	o := describeObject(key, out.ETag, out.ContentLength, out.LastModified)
	o.ContentType = aws.ToString(out.ContentType)
	if err := expected.CheckETag(o.ETag); err != nil {
		return filestore.Object{}, nil, errors.Join(err, out.Body.Close())
	}
	return o, bucketDownload{ReadCloser: out.Body, etag: o.ETag}, nil
}
