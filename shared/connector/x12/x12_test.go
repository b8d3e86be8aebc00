package x12

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

const orders = "ISA*00*          *00*          *ZZ*ACME           *01*PARTNER        *270104*0930*^*00501*000000017*0*T*:~" +
	"GS*PO*SALES*BUYING*20270104*0930*17*X*005010~" +
	"ST*850*0001~BEG*00*SA*007**20270104~REF*A:B*x^y:z~SE*4*0001~" +
	"ST*850*0002~BEG*00*SA*008~SE*3*0002~GE*2*17~IEA*1*000000017~"

func given(text, inputs string) *value.Record {
	return webtest.Record("{"+inputs+"}").Set("content", value.String(text))
}

func written(out *value.Record) string {
	r, _ := out.Get("file").(*value.File).Open()
	data, _ := io.ReadAll(r)
	return string(data)
}

func TestEveryWayOfSendingReadsTheSame(t *testing.T) {
	wrapped := func(width int) (out string) {
		for i := 0; i < len(orders); i += width {
			out += orders[i:min(i+width, len(orders))] + "\r\n"
		}
		return out
	}
	for _, text := range []string{
		orders, "\ufeff\n" + orders + "\n\x1a", strings.TrimSuffix(orders, "~"), wrapped(80), wrapped(105), wrapped(1),
		strings.ReplaceAll(orders, "~", "~\r\n"), strings.ReplaceAll(orders, "~", "\r\n"),
		strings.NewReplacer("*", "|", "~", "…", ":", "<").Replace(orders),
	} {
		first, _ := webtest.New(t, Connector()).Run("x12.parse", given(text, ``)).Get("transactions").(value.Sequence).Slice(0, 1)
		webtest.Equal(t, first, `[{"type":"850","control_number":"0001","convention":"","segments":[`+
			`{"id":"BEG","BEG01":"00","BEG02":"SA","BEG03":"007","BEG05":"20270104"},{"id":"REF","REF01":["A","B"],"REF02":{"repeats":["x",["y","z"]]}}],`+
			`"errors":[],"sender":"ACME","receiver":"PARTNER","interchange":"000000017","group":"17"}]`)
	}
}

func TestARoundTripKeepsEveryByte(t *testing.T) {
	rig, text := webtest.New(t, Connector()), orders+strings.ReplaceAll(orders, "*", "|")
	parsed := rig.Run("x12.parse", given(text, ``))
	if got := written(rig.Run("x12.format", value.NewRecord().Set("interchanges", parsed.Get("interchanges")))); got != text {
		t.Errorf("got %s", got)
	}
}

func TestFaultyEnvelopesAreRefusedAndAnswered(t *testing.T) {
	for _, c := range []struct{ old, new, refusal, answer string }{
		{"SE*4", "SE*5", `segment 6: SE01 counts "5" segments in 0001, and there are 4`, "AK5*R*4~AK2*850*0002~AK5*A~AK9*P*2*2*1~"},
		{"SE*4*0001", "SE*4*0009", "SE02 is", "AK5*R*3~"},
		{"SE*4*0001~", "", "ST comes before the SE of 0001", "AK5*R*2~"},
		{"0002", "0001", "two transactions numbered 0001", "AK5*R*23~"},
		{"GE*2", "GE*3", "GE01 counts", "AK1*PO*17~AK9*R*3*2*0*5~"},
		{"GE*2*17", "GE*2*18", "GE02 is", "AK9*R*2*2*0*4~"},
		{"GE*2*17~", "", "IEA comes before the GE", "AK9*R*2*2*0*3~"},
		{"IEA*1", "IEA*2", "IEA01 counts", ""},
		{"IEA*1*000000017~", "", "the file ends before IEA", ""},
		{"ISA", "UNB", "must start with ISA", ""},
		{"*007", "*0~o7", "is no segment's id", ""},
	} {
		rig, in := webtest.New(t, Connector()), strings.ReplaceAll(orders, c.old, c.new)
		if _, err := rig.Try("x12.parse", given(in, ``)); err == nil || !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("got %v, want %s", err, c.refusal)
		}
		out, err := rig.Try("x12.acknowledge", given(in, `"control_number":1`))
		if (err != nil) != (c.answer == "") || err == nil && !strings.Contains(written(out.(*value.Record)), c.answer) {
			t.Errorf("%s: the answer lacks %s (%v)", c.refusal, c.answer, err)
		}
	}
}

func TestAcknowledgment(t *testing.T) {
	rig := webtest.New(t, Connector())
	got := written(rig.Run("x12.acknowledge", given(orders, `"control_number":5,"reject":"2","at":"2027-01-05T10:00:00Z"`)))
	want := "ISA*00*          *00*          *01*PARTNER        *ZZ*ACME           *270105*1000*^*00501*000000005*0*T*:~" +
		"GS*FA*BUYING*SALES*20270105*1000*5*X*005010~ST*997*0001~AK1*PO*17~AK2*850*0001~AK5*A~AK2*850*0002~AK5*R*5~AK9*P*2*2*1~SE*8*0001~GE*1*5~IEA*1*000000005~"
	if got != want {
		t.Errorf("got %s", got)
	}
	webtest.Equal(t, rig.Run("x12.acknowledge", given(got, `"control_number":6`)), `{"file":null,"all_accepted":true,"rejected_count":0,"next_control_number":6}`)
}

func TestTextNeverBecomesASegment(t *testing.T) {
	for segment, want := range map[string]string{
		`{"id":"N1","N102":"A~SE*2"}`: `interchanges[0]: groups[0]: transactions[0]: segments[0]: N102 holds '~'`,
		`{"id":"N1","N102":"a>b"}`:    `N102 holds '>'`,
		`{"id":"N1","N202":"a"}`:      "N202 is no element of N1",
		`{"id":"SE"}`:                 "not an envelope's",
	} {
		_, err := webtest.New(t, Connector()).Try("x12.format", webtest.Record(
			`{"interchanges":[{"sender":"A","receiver":"B","control_number":1,"groups":[{"type":"PO","transactions":[{"type":850,"segments":[%s]}]}]}]}`, segment))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzWhatIsWrittenCanBeRead(f *testing.F) {
	f.Add(orders)
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := read(strings.NewReader(text), nil, false)
		var out strings.Builder
		if err != nil || write(&out, parsed.Get("interchanges").(value.Sequence), time.Unix(0, 0), false) != nil {
			return
		}
		if _, err := read(strings.NewReader(out.String()), nil, true); err != nil {
			t.Errorf("%q: %v", out.String(), err)
		}
	})
}
