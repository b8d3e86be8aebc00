package workato

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/transform"

	textcodec "github.com/tadka/tadka/shared/text"
	"github.com/tadka/tadka/shared/value"
)

// The most that is read, so that a zip cannot unpack without end.
const (
	maxFileSize   = 64 << 20
	maxExportSize = 1 << 30
)

// Export is the assets of a Workato package.
type Export struct {
	assets []*asset
	// byName lists assets under their kind and each name by which a reference may know them.
	byName     map[[2]string][]*asset
	unreadable []Problem
	size       int
}

// asset is one file of an export. Its kind is its suffix, such as recipe.
type asset struct {
	path, kind string
	data
}

func (a *asset) stem() string {
	return strings.TrimSuffix(strings.TrimSuffix(path.Base(a.path), ".json"), "."+a.kind)
}

func (a *asset) title() string { return cmp.Or(a.get("name").text(), a.stem()) }

// Read reads a zip, a folder or one recipe. A file that cannot be read is left for the report.
func Read(name string) (*Export, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	}
	e := &Export{byName: map[[2]string][]*asset{}}
	switch {
	case info.IsDir():
		err = fs.WalkDir(os.DirFS(name), ".", func(file string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				e.unreadable = append(e.unreadable, Problem{file, err.Error()})
			case entry.IsDir() && file != "." && strings.HasPrefix(entry.Name(), "."):
				return fs.SkipDir
			case !entry.IsDir():
				return e.add(file, kindOf(file), func() (io.ReadCloser, error) { return os.Open(filepath.Join(name, file)) })
			}
			return nil
		})
	case strings.EqualFold(filepath.Ext(name), ".json"):
		err = e.add(filepath.Base(name), "recipe", func() (io.ReadCloser, error) { return os.Open(name) })
	default:
		err = e.addZip(name)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(e.assets)+len(e.unreadable) == 0 {
		return nil, fmt.Errorf("%s holds no Workato assets, such as NAME.recipe.json", name)
	}
	slices.SortStableFunc(e.assets, func(a, b *asset) int { return cmp.Compare(a.path, b.path) })
	for _, a := range e.assets {
		for _, name := range []string{path.Base(a.path), a.stem(), a.title()} {
			key := [2]string{a.kind, name}
			e.byName[key] = append(e.byName[key], a)
		}
	}
	return e, nil
}

func (e *Export) addZip(name string) error {
	archive, err := zip.OpenReader(name)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // no path of the zip is ever written to
		return fmt.Errorf("give a zip, a folder or a recipe's JSON file: %w", err)
	}
	defer archive.Close()
	for _, f := range archive.File {
		file := strings.ReplaceAll(f.Name, `\`, "/")
		if err := e.add(file, kindOf(file), f.Open); err != nil {
			return err
		}
	}
	return nil
}

func kindOf(file string) string {
	stem, isJSON := strings.CutSuffix(path.Base(file), ".json")
	if !isJSON || strings.HasPrefix(stem, "._") { // macOS adds these to a zip
		return ""
	}
	return strings.TrimPrefix(path.Ext(stem), ".")
}

func (e *Export) add(file, kind string, open func() (io.ReadCloser, error)) error {
	if kind == "" {
		return nil
	}
	text, err := readText(open)
	if e.size += len(text); e.size > maxExportSize {
		return errors.New("it holds over 1 GB of JSON; import a folder at a time")
	}
	a := &asset{path: file, kind: kind}
	if err == nil {
		a.v, err = value.ParseJSON(text)
	}
	if err == nil && kind == "recipe" && a.get("code").decoded().record() == nil {
		err = errors.New("it has no code, so it is not a recipe")
	}
	if err != nil {
		e.unreadable = append(e.unreadable, Problem{file, err.Error()})
	} else {
		e.assets = append(e.assets, a)
	}
	return nil
}

func readText(open func() (io.ReadCloser, error)) ([]byte, error) {
	f, err := open()
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var buffer bytes.Buffer
	_, err = buffer.ReadFrom(io.LimitReader(transform.NewReader(f, textcodec.NewBOMDecoder()), maxFileSize+1))
	if buffer.Len() > maxFileSize {
		err = errors.New("it is larger than 64 MB")
	}
	return buffer.Bytes(), err
}

// find resolves an asset reference, or gives nil. A package may have been
// unpacked anywhere, so the best match of the path wins, and then the nearest file.
func (e *Export) find(kind string, reference data, from *asset) *asset {
	zipName := reference.get("zip_name").text()
	found := e.byName[[2]string{kind, path.Base(zipName)}]
	if len(found) == 0 {
		found = e.byName[[2]string{kind, referenceName(reference)}]
	}
	if len(found) == 0 {
		return nil
	}
	score := func(a *asset) (n int) {
		for n < min(len(a.path), len(from.path)) && a.path[n] == from.path[n] {
			n++
		}
		switch {
		case a.path == zipName:
			n += 1 << 21
		case strings.HasSuffix(a.path, "/"+zipName):
			n += 1 << 20
		}
		return n
	}
	best := slices.MaxFunc(found, func(a, b *asset) int { return cmp.Compare(score(a), score(b)) })
	if name := reference.get("name").text(); name != "" && score(best) < 1<<20 && !strings.EqualFold(name, best.title()) {
		return nil // another folder's file of the same name
	}
	return best
}

func referenceName(reference data) string {
	return reference.get("name").or(reference.get("zip_name")).or(reference).text()
}

// Unreadable counts the files that could not be read.
func (e *Export) Unreadable() int { return len(e.unreadable) }
