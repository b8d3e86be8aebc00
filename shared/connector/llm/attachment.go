package llm

import (
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

const (
	// maxAttachmentBytes is 32 MB in base64, the largest request that Anthropic accepts.
	maxAttachmentBytes = 24 << 20
	pdfType            = "application/pdf"
	textType           = "text/plain"
)

var binaryTypes = []string{pdfType, "image/png", "image/jpeg", "image/gif", "image/webp"}

// attachment is a file whose mediaType is textType or one of binaryTypes.
type attachment struct {
	mediaType string
	content   value.Bytes
}

func (a attachment) isImage() bool { return strings.HasPrefix(a.mediaType, "image/") }

// readAttachments takes each media type from the content, since a provider rejects a wrong one.
func readAttachments(files []*value.File) (attachments []attachment, _ error) {
	var totalBytes int64
	for index, file := range files {
		if file == nil {
			return nil, action.Errorf(action.TypeInput, "files[%d] is null", index)
		}
		totalBytes += file.Size
		if totalBytes > maxAttachmentBytes {
			return nil, action.Errorf(action.TypeInput, "the files up to files[%d] have more than the limit of %d MB", index, maxAttachmentBytes>>20)
		}
		content, err := file.ReadAll()
		if err != nil {
			return nil, err
		}
		mediaType := http.DetectContentType(content)
		if !slices.Contains(binaryTypes, mediaType) {
			if !utf8.Valid(content) {
				return nil, action.Errorf(action.TypeInput, "files[%d] is %s; expected a PDF, a PNG, JPEG, GIF or WebP image, or UTF-8 text", index, mediaType)
			}
			mediaType = textType
		}
		attachments = append(attachments, attachment{mediaType, content})
	}
	return attachments, nil
}
