package workato

import (
	"cmp"
	"fmt"
	"strings"
)

func init() {
	registerProvider("clock", provider{
		actions: map[string]actionTranslator{
			"wait_for_interval wait_until_time": (*translation).sleep,
			"get_time": func(t *translation, _ *step) []*node {
				t.current.schema = objectWith("time", &field{kind: kindTime})
				return t.storeOutput(expr{code: "now"}, "time", "")
			},
		},
		triggers: map[string]triggerTranslator{"scheduled_event": (*translation).schedule},
	})
}

func (t *translation) schedule(s *step) (string, *node) {
	s.output = t.mapOutput("scheduled_time", "scheduled_at", "last_job_time", "previous_at")
	s.schema = &field{fields: []*field{{name: "scheduled_time", kind: kindTime}, {name: "last_job_time", kind: kindTime}}}
	unit, every, settings := s.takeInput("time_unit").text(), max(textData(t.takeConstant("trigger_every")).number(), 1), mapping()
	suffix := map[string]string{"minutes": "m", "hours": "h", "days": "d", "weeks": "w", "months": "mo"}[unit]
	at, cron, days, weekdays := t.takeConstant("trigger_at"), t.takeConstant("cron_expression"), s.takeInput("days_of_month"), s.takeInput("days_of_week")
	switch {
	case unit == "custom_schedule":
		put(settings, "cron", cron)
	case suffix == "":
		t.markTodo("its time_unit %q is not translated", unit)
	default:
		put(settings, "every", fmt.Sprintf("%d%s", every, suffix))
		at, _, _ = strings.Cut(at, ".")
		if len(at) == len("09:00:00") {
			at = strings.TrimSuffix(at, ":00")
		}
		if unit != "minutes" && unit != "hours" {
			put(settings, "at", at)
		}
		if period := map[string]int{"minutes": 60, "hours": 24}[unit]; unit == "hours" || every > 1 && (period == 0 || period%every != 0) {
			t.addDifference("a schedule's intervals count from a fixed date; set start to keep the times that it had in Workato")
		}
	}
	switch unit {
	case "months":
		put(settings, "days", strings.Fields(strings.NewReplacer("last_day", "last", "-1", "last").Replace(strings.Join(textData(leaves(days)).lines(), " "))))
	case "weeks":
		var names []string
		for _, day := range textData(leaves(weekdays)).lines() {
			names = append(names, cmp.Or(map[string]string{"0": "sun", "1": "mon", "2": "tue", "3": "wed", "4": "thu", "5": "fri", "6": "sat", "7": "sun"}[day], day))
		}
		put(settings, "weekdays", names)
	}
	return "schedule", put(settings, "timezone", cmp.Or(t.takeConstant("timezone"), workatoZone))
}

func (t *translation) sleep(s *step) []*node {
	if s.output = t.mapOutput(); s.operation == "wait_until_time" {
		return []*node{mapping("sleep", cmp.Or(t.input(kindTime, "time", "until"), plain("null")))}
	}
	seconds := t.translateLeaf(s.takeInput("interval")).as(kindNumber)
	if seconds.isScalar() {
		return []*node{mapping("sleep", seconds.code+"s")}
	}
	return []*node{mapping("sleep", t.node(seconds.then(".seconds", "")))}
}
