package x12

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

func TestRejectSelectsOneTransaction(t *testing.T) {
	rig := webtest.New(t, Connector())
	twoGroups := orders + strings.ReplaceAll(orders, "17", "18")
	transactions, _ := value.Collect(rig.Run("x12.parse", given(twoGroups, ``)).Get("transactions").(value.Sequence))
	const secondGroupRejected = "AK1*PO*18~AK2*850*0001~AK5*R*5~AK2*850*0002~AK5*A~"
	for reject, expected := range map[string]string{
		`{"group":18,"control_number":"0001"}`:    secondGroupRejected,
		`[{"interchange":18,"control_number":1}]`: secondGroupRejected,
		webtest.JSON(transactions[2]):             secondGroupRejected,
		`["0001"]`:                                "matches transactions in groups 17 and 18",
		`{"group":19,"control_number":1}`:         "matches no transaction",
		`{"groups":18,"control_number":1}`:        "unknown field groups",
		`{"group":18}`:                            "must have a control number",
	} {
		output, err := rig.Try("x12.acknowledge", given(twoGroups, `"control_number":1,"reject":`+reject))
		actual := fmt.Sprint(err)
		if record, isRecord := output.(*value.Record); isRecord {
			actual = written(record)
			webtest.Equal(t, record.Get("rejected_count"), "1")
		}
		if !strings.Contains(actual, expected) {
			t.Errorf("with reject %s the result is %s, expected %s", reject, actual, expected)
		}
	}
}

func TestImplementationGuideIsAnsweredBy999(t *testing.T) {
	claims := strings.NewReplacer("GS*PO", "GS*HC", "X*005010~", "X*005010X222A1~", "ST*850*0001", "ST*837*0001*005010X222A1", "ST*850", "ST*837").Replace(orders)
	for inputs, expected := range map[string]string{
		`"reject":2`: "*X*005010X231A1~ST*999*0001*005010X231A1~AK1*HC*17*005010X222A1~AK2*837*0001*005010X222A1~IK5*A~AK2*837*0002~IK5*R*5~AK9*P*2*2*1~SE*8*0001~",
		`"type":997`: "*X*005010~ST*997*0001~AK1*HC*17~AK2*837*0001~AK5*A~",
	} {
		actual := written(webtest.New(t, Connector()).Run("x12.acknowledge", given(claims, `"control_number":1,`+inputs)))
		if !strings.Contains(actual, expected) {
			t.Errorf("with %s the result is %s, expected %s", inputs, actual, expected)
		}
	}
}

func TestTrailingEmptyPartsAreOmitted(t *testing.T) {
	actual := written(webtest.New(t, Connector()).Run("x12.format", webtest.Record(
		`{"interchanges":[{"sender":"A","receiver":"B","version":"00501","control_number":1,"groups":[{"type":"HC","transactions":[{"type":837,"segments":[%s]}]}]}]}`,
		`{"id":"CLM","CLM01":["11","",null],"CLM02":["","B"],"CLM03":{"repeats":[["x",""],""]},"CLM04":["",""]}`)))
	if !strings.Contains(actual, "~CLM*11*>B*x~") {
		t.Errorf("result is %s", actual)
	}
}
