package value

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
)

// Compare orders two numbers, two texts, two dates or two times. For any
// other pair ok is false.
func Compare(a, b Value) (order int, ok bool) {
	switch a := a.(type) {
	case Int:
		if b, ok := b.(Int); ok {
			return cmp.Compare(a, b), true
		}
	case String:
		b, ok := b.(String)
		return cmp.Compare(a, b), ok
	case Date:
		b, ok := b.(Date)
		return a.Compare(b.Time), ok
	case Time:
		b, ok := b.(Time)
		return a.Compare(b.Time), ok
	}
	x, okA := AsDecimal(a)
	y, okB := AsDecimal(b)
	if !okA || !okB {
		return 0, false
	}
	return x.Cmp(y), true
}

// Equal compares numbers by value, times as instants, and records in any order
// of their fields. It fails only if a list cannot be read.
func Equal(a, b Value) (bool, error) {
	if order, ok := Compare(a, b); ok {
		return order == 0, nil
	}
	if KindOf(a) != KindOf(b) {
		return false, nil
	}
	switch a := a.(type) {
	case Bytes:
		return bytes.Equal(a, b.(Bytes)), nil
	case *File:
		b := b.(*File)
		return a.Name == b.Name && a.blob == b.blob && bytes.Equal(a.data, b.data), nil
	case Template:
		b := b.(Template)
		if !slices.Equal(a.Text, b.Text) {
			return false, nil
		}
		return Equal(List(a.Values), List(b.Values))
	case *Record:
		return equalRecords(a, b.(*Record))
	case Sequence:
		return equalLists(a, b.(Sequence))
	}
	return a == b, nil
}

func equalRecords(a, b *Record) (bool, error) {
	for name, x := range a.All() {
		y, found := b.Lookup(name)
		if same, err := Equal(x, y); !found || !same {
			return false, err
		}
	}
	return a.Len() == b.Len(), nil
}

func equalLists(a, b Sequence) (bool, error) {
	if a.Len() != b.Len() {
		return false, nil
	}
	i := 0
	for x, err := range a.All() {
		if err != nil {
			return false, err
		}
		y, err := b.Slice(i, i+1)
		if err != nil {
			return false, err
		}
		if same, err := Equal(x, y[0]); !same {
			return false, err
		}
		i++
	}
	return true, nil
}

// Describe names a value briefly, for an error message.
func Describe(v Value) string {
	const longest = 60
	switch v := v.(type) {
	case nil:
		return "null"
	case String:
		if runes := []rune(v); len(runes) > longest {
			return strconv.Quote(string(runes[:longest]) + "…")
		}
		return strconv.Quote(string(v))
	case Bool, Int, Date, Time:
		s, _ := Text(v)
		return s
	case BigInt, Decimal:
		return fmt.Sprintf("%.*s", longest, v)
	}
	return "a " + string(v.Kind())
}
