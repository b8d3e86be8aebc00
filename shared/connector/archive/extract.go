package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"path"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/content"
	"github.com/tadka/tadka/shared/text"
	"github.com/tadka/tadka/shared/value"
)

type extractInputs struct {
	Content  *value.File `input:"content,required" help:"A zip, tar, tar.gz or gzip file."`
	Pattern  string      `input:"pattern" help:"Only files whose name matches, such as *.csv, in any letter case."`
	MaxBytes int         `input:"max_bytes" default:"1073741824" help:"The most bytes that the archive may expand to."`
	MaxFiles int         `input:"max_files" default:"10000" help:"The most files that it may have."`
	Encoding string      `input:"encoding" help:"The encoding of names that the archive does not mark as UTF-8, such as shift_jis. Unless set, UTF-8, or in a zip file where that is invalid, ibm437."`
}

var (
	extractedType  = value.RecordOf(value.Field{Name: "name", Type: value.StringType}, value.Field{Name: "file", Type: value.FileType})
	extractedShape = value.NewShape(extractedType.FieldNames()...)
)

var extract = action.Define(action.Spec{
	Name:    "archive.extract",
	Help:    "Extract the files of an archive, in its order. Each name is a relative path.",
	Example: "id: unpacked\narchive.extract:\n  content: =trigger.upload\n  pattern: \"*.csv\"\n",
	Offline: true,
	Timeout: content.Timeout,
	Output:  value.RecordOf(value.Field{Name: "files", Type: value.ListOf(extractedType)}),
	Check: func(literals *value.Record, _ []string, _ map[string]*action.Table) error {
		return cmp.Or(content.CheckPatternInput(literals, nil, nil), content.CheckEncoding(literals, nil, nil))
	},
}, func(ctx context.Context, call *action.Call, in extractInputs) (value.Value, error) {
	if err := content.CheckPattern(in.Pattern); err != nil {
		return nil, action.Errorf(action.TypeInput, "%w", err)
	}
	files, err := in.extractFiles(ctx, call.Blobs)
	if err != nil {
		return nil, content.Named(in.Content, err)
	}
	return value.NewRecord().Set("files", files), nil
})

// entry is a member of an archive that is not a directory.
type entry struct {
	name string
	// size is the declared size, which the reader of open cannot exceed.
	size int64
	// open is valid until the next entry is yielded. It is nil for a hard link, and if unsupportedReason is set.
	open func() (io.ReadCloser, error)
	// linkTarget is the name of the earlier entry that a hard link repeats.
	linkTarget        string
	unsupportedReason string
}

// entrySequence reads an archive from its start each time that it is iterated.
type entrySequence = iter.Seq2[entry, error]

func (in extractInputs) extractFiles(ctx context.Context, blobs value.Blobs) (value.Sequence, error) {
	prefix, err := readPrefix(ctx, in.Content)
	if err != nil {
		return nil, err
	}
	var entries entrySequence
	switch {
	case isGzip(prefix):
		entries = in.listGzipEntries(ctx)
	case isZip(prefix):
		file, err := content.OpenRandomAccess(ctx, in.Content)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		entries, err = in.listZipEntries(ctx, file)
		if err != nil {
			return nil, err
		}
	case isTar(prefix):
		entries = in.listTarEntries(func() (io.ReadCloser, error) { return content.Open(ctx, in.Content) })
	default:
		const expectedFormat = "a zip, tar or gzip file"
		return nil, cmp.Or(content.CheckSignature(prefix, expectedFormat), errors.New("the file is not "+expectedFormat))
	}
	linkTargets, err := in.checkEntries(entries)
	if err != nil {
		return nil, err
	}
	return in.storeEntries(entries, linkTargets, blobs)
}

func readPrefix(ctx context.Context, file *value.File) ([]byte, error) {
	reader, err := content.Open(ctx, file)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	return io.ReadAll(io.LimitReader(reader, content.SignatureLength))
}

func (in extractInputs) newSizeError() error {
	return fmt.Errorf("the archive expands to more than the limit of %d bytes; if that is expected, raise max_bytes", in.MaxBytes)
}

// checkEntries applies every check that needs no content, before any is stored.
// It returns a map whose keys are the names that the selected hard links repeat.
func (in extractInputs) checkEntries(entries entrySequence) (map[string]*value.File, error) {
	linkTargets, sizesByName := map[string]*value.File{}, map[string]int64{}
	remainingBytes := int64(in.MaxBytes)
	entryCount := 0
	for member, err := range entries {
		if err != nil {
			return nil, err
		}
		if member.linkTarget != "" {
			member.size = sizesByName[member.linkTarget]
		}
		sizesByName[member.name] = member.size
		entryCount++
		isSelected := content.MatchName(in.Pattern, member.name)
		switch {
		case member.size < 0 || member.size > remainingBytes:
			return nil, in.newSizeError()
		case entryCount > in.MaxFiles:
			return nil, fmt.Errorf("the archive has more than the limit of %d files; if that is expected, raise max_files", in.MaxFiles)
		case isSelected && member.unsupportedReason != "":
			return nil, fmt.Errorf("the entry %s %s", member.name, member.unsupportedReason)
		case isSelected && member.linkTarget != "":
			linkTargets[member.linkTarget] = nil
		}
		remainingBytes -= member.size
	}
	return linkTargets, nil
}

func (in extractInputs) storeEntries(entries entrySequence, linkTargets map[string]*value.File, blobs value.Blobs) (value.Sequence, error) {
	writer := value.NewListWriter(blobs)
	for member, err := range entries {
		if err != nil {
			return nil, err
		}
		_, isLinkTarget := linkTargets[member.name]
		isSelected := content.MatchName(in.Pattern, member.name)
		if !isSelected && !isLinkTarget {
			continue
		}
		file, err := storeEntry(member, linkTargets[member.linkTarget], blobs)
		if err != nil {
			return nil, fmt.Errorf("the entry %s cannot be read: %w", member.name, describeCorruption(err))
		}
		if isLinkTarget {
			linkTargets[member.name] = file
		}
		if !isSelected {
			continue
		}
		if err := writer.Append(extractedShape.Record(value.String(member.name), file)); err != nil {
			return nil, err
		}
	}
	return writer.Finish()
}

func storeEntry(member entry, linkTarget *value.File, blobs value.Blobs) (*value.File, error) {
	if linkTarget != nil {
		member.open = linkTarget.Open
	}
	if member.open == nil {
		return nil, errors.New("it is a link to no earlier file of the archive")
	}
	reader, err := member.open()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	return value.NewFile(blobs, path.Base(member.name), content.GuessType(member.name), reader)
}

func describeCorruption(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) && !errors.As(err, new(*value.StorageError)) {
		return errors.New("the archive is truncated")
	}
	return err
}

// decodeEntryName returns "" for the metadata that macOS adds to an archive. rawName is
// in UTF-8 if that is valid and no encoding is set. fallbackEncoding may be empty.
func decodeEntryName(rawName, encoding, fallbackEncoding string) (string, error) {
	if !utf8.ValidString(rawName) {
		encoding = cmp.Or(encoding, fallbackEncoding)
	}
	decoded, err := text.Decode([]byte(rawName), encoding)
	if err != nil {
		return "", fmt.Errorf("the entry name %q is not valid in %s; set encoding", rawName, cmp.Or(encoding, "UTF-8"))
	}
	name, err := normalizeEntryName(norm.NFC.String(string(decoded))) // macOS stores accents apart from their letters
	baseName := path.Base(name)
	if strings.Contains("/"+name, "/__MACOSX/") || baseName == ".DS_Store" || strings.HasPrefix(baseName, "._") {
		return "", nil
	}
	return name, err
}
