package aws

import (
	"context"
	"crypto/rand"
	"io"
	"time"

	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/tadka/tadka/shared/store"
)

const (
	// DownloadOwner is the directory of the bucket that holds the hosted console's large downloads.
	DownloadOwner = "console-downloads"
	// downloadURLLifetime is the time within which a browser must start a download.
	downloadURLLifetime = time.Minute
)

// PutDownload stores content as a temporary object, and returns a presigned URL that serves it with the two headers.
func (b *Blobs) PutDownload(ctx context.Context, content io.Reader, contentType, contentDisposition string) (string, error) {
	key := objectKey(store.BlobKey{Owner: DownloadOwner, Name: rand.Text()})
	_, err := b.uploader.UploadObject(ctx, &transfermanager.UploadObjectInput{
		Bucket: b.bucket, Key: key, Body: content, Tagging: keepUntil(time.Now().Add(downloadURLLifetime)),
		ContentType: &contentType, ContentDisposition: &contentDisposition, CacheControl: new("no-store"),
	})
	if err != nil {
		return "", err
	}
	request, err := s3.NewPresignClient(b.client).PresignGetObject(ctx, &s3.GetObjectInput{Bucket: b.bucket, Key: key}, s3.WithPresignExpires(downloadURLLifetime))
	if err != nil {
		return "", err
	}
	return request.URL, nil
}
