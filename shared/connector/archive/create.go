package archive

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/content"
	"github.com/tadka/tadka/shared/value"
)

const (
	formatZip     = "zip"
	formatTar     = "tar"
	formatTarGzip = "tar.gz"
	formatGzip    = "gzip"
)

type createInputs struct {
	Format string         `input:"format" default:"zip" choices:"zip,tar,tar.gz,gzip" help:"A gzip file holds exactly one file."`
	Files  value.Sequence `input:"files,required" help:"Files, or records of name and file. In a record, name is a relative path, and file is a file or text."`
	Name   string         `input:"name" help:"The archive's name. Unless set, archive with the format's extension, or for gzip the file's name and .gz."`
}

var create = action.Define(action.Spec{
	Name:    "archive.create",
	Help:    "Write files as an archive.",
	Example: "id: bundle\narchive.create:\n  format: zip\n  name: orders.zip\n  files:\n    - name: notes/readme.txt\n      file: Orders of the day\n",
	Offline: true,
	Timeout: content.Timeout,
	Output:  value.RecordOf(value.Field{Name: "file", Type: value.FileType}),
}, func(ctx context.Context, call *action.Call, in createInputs) (value.Value, error) {
	members, err := listMembers(in.Files, call.Zone)
	if err != nil {
		return nil, action.Errorf(action.TypeInput, "%w", err)
	}
	defaultName := "archive." + in.Format
	if in.Format == formatGzip {
		if len(members) != 1 {
			return nil, action.Errorf(action.TypeInput, "a gzip file holds exactly one file, but files has %d; use the format tar.gz or zip", len(members))
		}
		defaultName = path.Base(members[0].name) + ".gz"
	}
	writer := archiveWriter{ctx: ctx, members: members, modifiedAt: time.Now().In(call.Zone).Truncate(time.Second)}
	file, err := content.Create(ctx, call.Blobs, cmp.Or(in.Name, defaultName), content.GuessType(defaultName), func(output io.Writer) error {
		buffer := bufio.NewWriterSize(output, 64<<10)
		return cmp.Or(writer.writeArchive(buffer, in.Format), buffer.Flush())
	})
	if err != nil {
		return nil, err
	}
	return value.NewRecord().Set("file", file), nil
})

type member struct {
	name string
	file *value.File
}

func listMembers(files value.Sequence, zone *time.Location) ([]member, error) {
	var members []member
	isUsed := map[string]bool{}
	for item, err := range files.All() {
		if err != nil {
			return nil, err
		}
		next, err := decodeMember(item, zone)
		if err == nil && isUsed[next.name] {
			err = fmt.Errorf("an earlier file also has the name %s", next.name)
		}
		if err != nil {
			return nil, fmt.Errorf("files[%d]: %w", len(members), err)
		}
		isUsed[next.name] = true
		members = append(members, next)
	}
	return members, nil
}

// decodeMember ignores the other fields of a record, so the output of a get action is valid.
func decodeMember(item value.Value, zone *time.Location) (member, error) {
	record, isRecord := item.(*value.Record)
	if isRecord {
		item = record.Get("file")
	}
	decoded, err := action.Decode[struct {
		Name string      `input:"name"`
		File *value.File `input:"file,required"`
	}](value.NewRecord().Set("name", record.Get("name")).Set("file", item), zone)
	if err != nil {
		return member{}, err
	}
	name := cmp.Or(decoded.Name, decoded.File.Name)
	if name == "" {
		return member{}, errors.New("the file has no name; write it as a record of name and file")
	}
	name, err = normalizeEntryName(name)
	return member{name, decoded.File}, err
}

type archiveWriter struct {
	ctx        context.Context
	members    []member
	modifiedAt time.Time
}

func (w archiveWriter) writeArchive(output io.Writer, format string) error {
	switch format {
	case formatZip:
		archive := zip.NewWriter(output)
		return cmp.Or(w.writeMembers(func(next member) (io.Writer, error) {
			header := &zip.FileHeader{Name: next.name, Method: zip.Deflate, Modified: w.modifiedAt}
			header.SetMode(0o644)
			return archive.CreateHeader(header)
		}), archive.Close())
	case formatTar:
		archive := tar.NewWriter(output)
		return cmp.Or(w.writeMembers(func(next member) (io.Writer, error) {
			return archive, archive.WriteHeader(&tar.Header{Name: next.name, Size: next.file.Size, Mode: 0o644, ModTime: w.modifiedAt})
		}), archive.Close())
	}
	compressor := gzip.NewWriter(output)
	if format == formatTarGzip {
		return cmp.Or(w.writeArchive(compressor, formatTar), compressor.Close())
	}
	return cmp.Or(w.writeMembers(func(member) (io.Writer, error) { return compressor, nil }), compressor.Close())
}

func (w archiveWriter) writeMembers(startEntry func(member) (io.Writer, error)) error {
	for _, next := range w.members {
		output, err := startEntry(next)
		if err == nil {
			err = content.Copy(w.ctx, output, next.file)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
