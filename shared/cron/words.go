package cron

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

func (i interval) String() string {
	for _, larger := range []interval{{hour, "hour"}, {minute, "minute"}} {
		if i.unit == "second" && i.count%larger.count == 0 {
			i = interval{i.count / larger.count, larger.unit}
		}
	}
	if i.count == 1 {
		return "every " + i.unit
	}
	return fmt.Sprintf("every %d %ss", i.count, i.unit)
}

func clock(seconds int64) string {
	if seconds%minute != 0 {
		return time.Unix(seconds, 0).UTC().Format(time.TimeOnly)
	}
	return time.Unix(seconds, 0).UTC().Format("15:04")
}

func describeTimes(times []int64) string {
	var words []string
	for _, at := range times {
		words = append(words, clock(at))
	}
	return "at " + and(words)
}

func describeClock(minutes, hours set) string {
	if len(minutes)*len(hours) <= 6 {
		var times []int64
		for _, h := range hours {
			for _, m := range minutes {
				times = append(times, int64(h*hour+m*minute))
			}
		}
		return describeTimes(times)
	}
	words, of := "at minute "+listOf(minutes, strconv.Itoa), " of every hour"
	step := minuteField.size() / len(minutes)
	even := step*len(minutes) == minuteField.size()
	for i, m := range minutes {
		even = even && m == i*step
	}
	if even && len(minutes) > 1 {
		words, of = interval{int64(step), "minute"}.String(), ""
	}
	if len(hours) < hourField.size() {
		of = " of hours " + listOf(hours, strconv.Itoa)
	}
	return words + of
}

func describeDays(days, weekdays dayRules, joint string) string {
	var parts []string
	for i, rules := range []dayRules{days, weekdays} {
		var words []string
		ofMonth := ""
		for _, rule := range rules {
			if words = append(words, rule.words); i == 0 || rule.aws != "" {
				ofMonth = " of the month"
			}
		}
		if len(words) > 0 {
			parts = append(parts, "on "+and(words)+ofMonth)
		}
	}
	if len(days) > 0 && days[0].aws == "" && strings.HasPrefix(days[0].words, "day ") {
		if reach := days[0].reach; reach[len(reach)-1] > 28 {
			parts[0] += ", skipping a day that the month lacks"
		}
	}
	return strings.Join(parts, joint)
}

// spans writes each run of three or more neighbours as its ends.
func (s set) spans(name func(int) string, to string) []string {
	var words []string
	for i := 0; i < len(s); i++ {
		end := i
		for end+1 < len(s) && s[end+1] == s[end]+1 {
			end++
		}
		word := name(s[i])
		if end-i >= 2 {
			word, i = word+to+name(s[end]), end
		}
		words = append(words, word)
	}
	return words
}

func listOf(s set, name func(int) string) string { return and(s.spans(name, " to ")) }

func and(words []string) string {
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " and " + words[last]
	}
	return strings.Join(words, "")
}

func ordinal(n int) string {
	if n <= 5 {
		return []string{"", "first", "second", "third", "fourth", "fifth"}[n]
	}
	if n > 20 && n%10 >= 1 && n%10 <= 3 {
		return strconv.Itoa(n) + []string{"st", "nd", "rd"}[n%10-1]
	}
	return strconv.Itoa(n) + "th"
}
