package xml

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

func TestValuesAndRefusals(t *testing.T) {
	const latin = `<?xml version="1.0" encoding="ISO-8859-1"?>`
	for _, c := range []struct {
		content        value.Value
		settings, want string
	}{
		{value.String(`<s:a xmlns:s="urn:x" id="007"> <b>1</b><b><![CDATA[<2>]]></b><c u="kg">3</c><d/></s:a>`), ``, `{"a":{"@id":"007","b":["1","<2>"],"c":{"@u":"kg","#text":"3"},"d":""}}`},
		{value.String(`<a xmlns:i="http://www.w3.org/2001/XMLSchema-instance"><b i:nil="true"/></a>`), ``, `{"a":{"b":null}}`},
		{value.String(`<a><n>x</n><o><l>1</l></o><o><l>2</l><l>3</l></o></a>`), `"each":"o","lists":"l"`, `{"value":{"a":{"n":"x"}},"items":[{"l":["1"]},{"l":["2","3"]}]}`},
		{value.Bytes(latin + "<a>\xe9</a>"), ``, `{"a":"é"}`},
		{value.String(latin + "<a>é</a>"), ``, `{"a":"é"}`},
		{value.Bytes("\xff\xfe<\x00a\x00/\x00>\x00"), ``, `{"a":""}`},
		{value.Bytes("<a>\xe9</a>"), ``, "set encoding"},
		{value.String("<a>\n<b></a>"), ``, "invalid XML at line 2"},
		{value.String("<a><b>1</b>"), ``, "unexpected EOF"},
		{value.String("<a/><a/>"), ``, "second root"},
		{value.String(""), ``, "no element"},
		{value.String(`<!DOCTYPE a [<!ENTITY x "xx"><!ENTITY y "&x;&x;">]><a>&y;</a>`), ``, "never expanded"},
		{value.String(strings.Repeat("<a>", 1000)), ``, "at most 90 deep"},
		{value.String("<a>" + strings.Repeat("x", maxHeldBytes) + "</a>"), ``, "at most 16 MB of XML"},
		{value.String("<a>" + strings.Repeat("x", 2*maxHeldBytes) + "</a>"), `"each":"a"`, "at most 16 MB of XML"},
	} {
		out, err := webtest.New(t, Connector()).Try("xml.parse", webtest.Record("{"+c.settings+"}").Set("content", c.content))
		if got := fmt.Sprint(webtest.JSON(out), err); !strings.Contains(got, c.want) {
			t.Errorf("got  %.200s\nwant %s", got, c.want)
		}
	}
}

func TestEachReadsMoreThanIsHeld(t *testing.T) {
	text := "<a>" + strings.Repeat("<o>"+strings.Repeat("x", 1<<16)+"</o>\n", 270) + "</a>"
	out, err := inputs{Each: "o"}.read(t.Context(), value.FileOf("", "", []byte(text)), webtest.New(t).Call.Blobs)
	if err != nil {
		t.Fatal(err)
	}
	if items, ok := out.(*value.Record).Get("items").(*value.Paged); !ok || items.Len() != 270 {
		t.Error("the items are not 270 in blob storage")
	}
}

func FuzzWhatIsReadCanBeStored(f *testing.F) {
	f.Add(`<a x="1">t<o><b/><b>2</b></o></a>`)
	f.Fuzz(func(t *testing.T, text string) {
		if out, err := (inputs{Each: "o"}).read(t.Context(), value.FileOf("", "", []byte(text)), nil); err == nil {
			if _, _, err := value.Encode(out); err != nil {
				t.Error(err)
			}
		}
	})
}

func TestNamesFromDifferentNamespacesStayDistinct(t *testing.T) {
	for document, expected := range map[string]string{
		`<r xmlns:xsi="urn:i"><a xsi:type="Ref" type="customer"/></r>`:    `{"r":{"a":{"@xsi:type":"Ref","@type":"customer"}}}`,
		`<r xmlns:p="urn:p" xmlns="urn:p" p:id="1" id="2"/>`:              `{"r":{"@p:id":"1","@id":"2"}}`,
		`<r xml:lang="en" lang="de"/>`:                                    `{"r":{"@xml:lang":"en","@lang":"de"}}`,
		`<r xmlns="urn:r"><a>1</a><m:a xmlns:m="urn:m">2</m:a><a/></r>`:   `{"r":{"a":["1",""],"m:a":"2"}}`,
		`<r><a xmlns="urn:x">1</a><a xmlns="urn:y">2</a></r>`:             `{"r":{"a":"1","{urn:y}a":"2"}}`,
		`<r xmlns:p="urn:x" xmlns:q="urn:x"><p:a>1</p:a><q:a>2</q:a></r>`: `{"r":{"a":["1","2"]}}`,
		`<r id="1" id="2"/>`: "the attribute id is repeated",
	} {
		output, err := webtest.New(t, Connector()).Try("xml.parse", webtest.Record(`{"content":%q}`, document))
		if actual := fmt.Sprint(webtest.JSON(output), err); !strings.Contains(actual, expected) {
			t.Errorf("result is %s\nexpected  %s", actual, expected)
		}
	}
}

func assertParsed(t *testing.T, document, each, expected string) {
	t.Helper()
	output, err := webtest.New(t, Connector()).Try("xml.parse", webtest.Record(`{"content":%q,"each":%q}`, document, each))
	if actual := fmt.Sprint(webtest.JSON(output), err); !strings.Contains(actual, expected) {
		t.Errorf("result is %s\nexpected  %s", actual, expected)
	}
}

func TestEachWithWrongLetterCaseFails(t *testing.T) {
	assertParsed(t, `<r><order>1</order></r>`, "Order", `each is "Order", but the element is named "order"`)
	assertParsed(t, `<r><order>1</order><Order>2</Order></r>`, "Order", `"items":["2"]`)
	assertParsed(t, `<r/>`, "Order", `"items":[]`)
}

func TestSignificantWhitespaceIsPreserved(t *testing.T) {
	for document, expected := range map[string]string{
		`<a xml:space="preserve">  x </a>`:                                      `"#text":"  x "`,
		`<a xml:space="preserve"> <b> </b> <c xml:space="default"> x </c> </a>`: `"b":" ","c":{"@space":"default","#text":"x"}}}`,
		"<a>\n <![CDATA[ x ]]>\n</a>":                                           `{"a":" x "}`,
		`<a><![CDATA[ ]]></a>`:                                                  `{"a":" "}`,
		`<a> x <![CDATA[y ]]> </a>`:                                             `{"a":"x y "}`,
		`<a> x> <!-- c --> </a>`:                                                `{"a":"x>"}`,
	} {
		assertParsed(t, document, "", expected)
	}
	assertParsed(t, `<a xml:space="preserve"> <b> x </b> <b> </b> </a>`, "b", `"items":[" x "," "]`)
}
