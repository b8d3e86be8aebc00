package recipe

import "testing"

func TestQuoteReaderFollowsDollarQuotes(t *testing.T) {
	for query, isQuoted := range map[string]bool{
		`select $$it's$$ as d, `: false, `select $a$ $$ it's \$a$, `: false, `select a$b$c, $1, `: false, `select $$it's `: true, `select $a$ $$ `: true,
	} {
		for _, reader := range []quoteReader{{}, {backslashes: true}} {
			reader.read(query)
			if reader.quoted() != isQuoted {
				t.Errorf("after %q, quoted() is %t", query, !isQuoted)
			}
		}
	}
}
