package cron

import (
	"fmt"
	"strconv"
	"strings"
)

// AWS returns one EventBridge Scheduler cron, and its zone, that ticks at every
// instant that the schedule owes, clock changes aside. It may tick at others
// too, since a tick only says "look now". Runs off the whole minute get a tick
// every minute.
func (s *Schedule) AWS() (expression, zone string) {
	times, days, zone := s.times, s.awsDays, s.zone.String()
	if s.period > 0 {
		step := gcd(s.period, day)
		times, days, zone = nil, everyDay, "UTC"
		for at := mod(s.anchor, step); at < day; at += step {
			times = append(times, at)
		}
	}
	var minutes, hours []int
	for _, at := range times {
		if at%minute != 0 {
			return "cron(* * " + everyDay + ")", zone
		}
		if at >= day {
			days = everyDay
		}
		minutes, hours = append(minutes, int(at%hour/minute)), append(hours, int(at%day/hour))
	}
	return fmt.Sprintf("cron(%s %s %s)", setOf(minutes...).aws(minuteField), setOf(hours...).aws(hourField), days), zone
}

const everyDay = "* * ? *"

// awsDays covers the days that match both days and weekdays.
func awsDays(days dayRules, months string, weekdays dayRules) string {
	if len(days) == 0 && len(weekdays) > 0 {
		return "? " + months + " " + weekdays.aws(awsWeekdayField) + " *"
	}
	return days.aws(dayField) + " " + months + " ? *"
}

// aws keeps L, W and # only where they stand alone, which is all that AWS allows.
func (rules dayRules) aws(f field) string {
	if len(rules) == 1 && rules[0].aws != "" {
		return rules[0].aws
	}
	var reach []int
	for _, rule := range rules {
		reach = append(reach, rule.reach...)
	}
	return setOf(reach...).aws(f)
}

func (s set) aws(f field) string {
	if len(s) == 0 || len(s) == f.size() {
		return "*"
	}
	return strings.Join(s.spans(strconv.Itoa, "-"), ",")
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
