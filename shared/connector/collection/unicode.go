package collection

import (
	"bytes"
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/ncruces/go-sqlite3"
	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// defineCaseFunctions replaces upper, lower, like and the nocase collation, which in SQLite cover only ASCII.
func (d *database) defineCaseFunctions() error {
	fold := cases.Fold()
	errs := []error{
		d.conn.CreateCollation("nocase", func(a, b []byte) int { return bytes.Compare(fold.Bytes(a), fold.Bytes(b)) }),
		d.conn.CreateFunction("like", 2, functionFlags, matchLike),
		d.conn.CreateFunction("like", 3, functionFlags, matchLike),
	}
	for name, caser := range map[string]cases.Caser{"upper": cases.Upper(language.Und), "lower": cases.Lower(language.Und, cases.HandleFinalSigma(false))} {
		errs = append(errs, d.conn.CreateFunction(name, 1, functionFlags, func(ctx sqlite3.Context, args ...sqlite3.Value) {
			if args[0].Type() != sqlite3.NULL {
				ctx.ResultText(caser.String(args[0].Text()))
			}
		}))
	}
	return errors.Join(errs...)
}

// matchLike implements like(pattern, text) and like(pattern, text, escape).
func matchLike(ctx sqlite3.Context, args ...sqlite3.Value) {
	for _, arg := range args {
		if arg.Type() == sqlite3.NULL {
			return
		}
	}
	escape := ""
	if len(args) == 3 {
		escape = args[2].Text()
		if utf8.RuneCountInString(escape) != 1 {
			ctx.ResultError(errors.New("the escape of like must be one character"))
			return
		}
	}
	pattern, isCached := ctx.GetAuxData(0).(likePattern)
	if !isCached || pattern.escape != escape {
		expression, err := regexp.Compile(translateLike(args[0].Text(), escape))
		if err != nil {
			ctx.ResultError(err)
			return
		}
		pattern = likePattern{expression, escape}
		ctx.SetAuxData(0, pattern)
	}
	ctx.ResultBool(pattern.expression.Match(args[1].RawText()))
}

type likePattern struct {
	expression *regexp.Regexp
	escape     string
}

// translateLike returns the regular expression for a LIKE pattern.
func translateLike(pattern, escape string) string {
	var expression strings.Builder
	isEscaped := false
	for _, character := range pattern {
		switch text := string(character); {
		case !isEscaped && text == escape:
			isEscaped = true
		case !isEscaped && text == "%":
			expression.WriteString(".*")
		case !isEscaped && text == "_":
			expression.WriteString(".")
		default:
			expression.WriteString(regexp.QuoteMeta(text))
			isEscaped = false
		}
	}
	return `(?is)\A` + expression.String() + `\z`
}
