package formula

import "time"

// ParseTime reads a date, with or without a time, as to_time does. format may
// be empty, an order such as DD/MM/YYYY, or a strftime format.
func ParseTime(text, format string, zone *time.Location) (t time.Time, err error) {
	defer catch(&err)
	e := evaluator{at: &node{}}
	return e.parseTime(text, format, zone), nil
}
