package formula

import (
	"cmp"
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/tadka/tadka/shared/value"
)

// railsZones are the names that Rails, and so Workato, gives zones, other than a zone's own city.
var railsZones = map[string]string{
	"International Date Line West": "Etc/GMT+12", "Midway Island": "Pacific/Midway", "American Samoa": "Pacific/Pago_Pago",
	"Hawaii": "Pacific/Honolulu", "Alaska": "America/Juneau", "Pacific Time (US & Canada)": "America/Los_Angeles",
	"Mountain Time (US & Canada)": "America/Denver", "Arizona": "America/Phoenix", "Central Time (US & Canada)": "America/Chicago",
	"Saskatchewan": "America/Regina", "Guadalajara": "America/Mexico_City", "Central America": "America/Guatemala",
	"Eastern Time (US & Canada)": "America/New_York", "Indiana (East)": "America/Indiana/Indianapolis", "Quito": "America/Lima",
	"Atlantic Time (Canada)": "America/Halifax", "Newfoundland": "America/St_Johns", "Brasilia": "America/Sao_Paulo",
	"Georgetown": "America/Guyana", "Greenland": "America/Godthab", "Mid-Atlantic": "Atlantic/South_Georgia",
	"Azores": "Atlantic/Azores", "Cape Verde Is.": "Atlantic/Cape_Verde", "Edinburgh": "Europe/London",
	"Bern": "Europe/Zurich", "West Central Africa": "Africa/Algiers", "Pretoria": "Africa/Johannesburg",
	"St. Petersburg": "Europe/Moscow", "Abu Dhabi": "Asia/Muscat", "Ekaterinburg": "Asia/Yekaterinburg",
	"Islamabad": "Asia/Karachi", "Chennai": "Asia/Kolkata", "Mumbai": "Asia/Kolkata",
	"New Delhi": "Asia/Kolkata", "Astana": "Asia/Dhaka", "Sri Jayawardenepura": "Asia/Colombo",
	"Hanoi": "Asia/Bangkok", "Beijing": "Asia/Shanghai", "Osaka": "Asia/Tokyo",
	"Sapporo": "Asia/Tokyo", "Solomon Is.": "Pacific/Guadalcanal", "New Caledonia": "Pacific/Noumea",
	"Marshall Is.": "Pacific/Majuro", "Wellington": "Pacific/Auckland", "Nuku'alofa": "Pacific/Tongatapu",
	"Tokelau Is.": "Pacific/Fakaofo", "Chatham Is.": "Pacific/Chatham", "Samoa": "Pacific/Apia",
}

// zoneNamed takes an offset, an IANA name or a name of Rails's.
func (e *evaluator) zoneNamed(name string) *time.Location {
	e.spend(20)
	name = cmp.Or(railsZones[name], name)
	if offset, err := time.ParseInLocation("-07:00", name, time.UTC); err == nil {
		return offset.Location()
	}
	zone, err := value.Zone(name)
	for _, region := range []string{"Europe/", "Asia/", "Australia/", "America/", "Africa/", "Pacific/"} {
		if err == nil {
			break
		}
		e.spend(2_000)
		if city, missing := value.Zone(region + strings.ReplaceAll(name, " ", "_")); missing == nil {
			return city
		}
	}
	e.check(err)
	return zone
}

// newOffsetZone returns the unnamed zone that is offset seconds east of UTC.
func newOffsetZone(offset int) *time.Location {
	if offset == 0 {
		return time.UTC
	}
	return time.FixedZone("", offset)
}

// convertToDateTime implements to_datetime. Ruby's DateTime counts in days where Time counts in seconds. Here it is
// a time whose zone is named after its offset, as in Ruby; export removes that name.
func convertToDateTime(instant time.Time) value.Time {
	_, offset := instant.Zone()
	return value.Time{Time: instant.In(time.FixedZone(instant.Format("-07:00"), offset))}
}

// hasDayArithmetic reports whether v comes from convertToDateTime.
func hasDayArithmetic(v value.Value) bool {
	instant, ok := v.(value.Time)
	return ok && strings.IndexByte(instant.Location().String(), ':') == len("+00")
}

// resolveZone returns the zone that a name, or an offset in hours or seconds, identifies.
func (e *evaluator) resolveZone(identifier value.Value) *time.Location {
	if kindsOf(identifier)&isText != 0 {
		return e.zoneNamed(raw(identifier))
	}
	if e.compare(identifier, value.Int(-13)) >= 0 && e.compare(identifier, value.Int(13)) <= 0 {
		identifier = e.binary("*", identifier, value.Int(3600))
	}
	offset := e.small(e.round(identifier, 0, apd.RoundHalfUp))
	if offset%900 != 0 || max(offset, -offset) >= secondsInDay {
		e.fail("%d seconds is not the offset of a time zone", offset)
	}
	return newOffsetZone(offset)
}
