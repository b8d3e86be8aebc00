package cron_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/cron"
	"github.com/tadka/tadka/shared/value"
)

type (
	settings = cron.Settings
	list     = []string
)

func build(t testing.TB, s settings) *cron.Schedule {
	t.Helper()
	schedule, err := cron.New(s, time.UTC)
	if err != nil {
		t.Fatalf("%+v: %v", s, err)
	}
	return schedule
}

// expectRuns checks the runs after from. "end" means that there are no more.
func expectRuns(t *testing.T, s settings, from string, want ...string) {
	t.Helper()
	schedule := build(t, s)
	at, _ := value.ParseISOTime(from, schedule.Zone())
	for _, text := range want {
		next, ok := schedule.Next(at)
		expected, more := value.ParseISOTime(text, schedule.Zone())
		if ok != more || ok && !next.Equal(expected) {
			t.Errorf("%+v after %v: got %v, want %s", s, at, next, text)
			return
		}
		at = next
	}
}

func TestRuns(t *testing.T) {
	const berlin = "Europe/Berlin"
	for name, c := range map[string]struct {
		settings
		runs string // the first is where to start
	}{
		"Pitfall30 skipped time":         {settings{Cron: "15 2 * * *", Timezone: berlin}, "2027-03-27T12:00 2027-03-28T03:00 2027-03-29T02:15"},
		"Pitfall31 repeated time, once":  {settings{Cron: "15 2 * * *", Timezone: berlin}, "2027-10-30T12:00 2027-10-31T02:15+02 2027-11-01T02:15"},
		"Pitfall31 repeated hour, twice": {settings{Cron: "*/20 * * * *", Timezone: berlin}, "2027-10-31T02:30+02 2027-10-31T02:40+02 2027-10-31T02:00+01 2027-10-31T02:20+01"},
		"Pitfall32 after a clock change": {settings{Cron: "10 6-20 * * *", Timezone: berlin}, "2027-10-30T21:00 2027-10-31T06:10"},
		"end of a far leap day":          {settings{Cron: "0 12 * * *", Timezone: berlin}, "2040-12-30T13:00 2040-12-31T12:00 2041-01-01T12:00"},
		"Pitfall33 fourth Thursday":      {settings{Cron: "0 11 * * 4#4"}, "2027-05-01 2027-05-27T11:00"},
		"AWS's numbering":                {settings{Cron: "cron(0 11 ? * 4#4 2027)"}, "2027-11-30 2027-12-22T11:00 end"},
		"quarterly":                      {settings{Cron: "0 11 1 1,4,7,10 *"}, "2027-05-01 2027-07-01T11:00 2027-10-01T11:00"},
		"Sunday is 7":                    {settings{Cron: "0 0 * * 6-7"}, "2027-05-03 2027-05-08 2027-05-09 2027-05-15"},
		"wrapping range":                 {settings{Cron: "0 0 * * sat-mon"}, "2027-05-03 2027-05-08 2027-05-09 2027-05-10 2027-05-15"},
		"either day field":               {settings{Cron: "0 0 5 * fri"}, "2027-05-03 2027-05-05 2027-05-07"},
		"Pitfall34 last day":             {settings{Cron: "0 0 L * *"}, "2027-02-01 2027-02-28 2027-03-31"},
		"Pitfall34 late days":            {settings{Cron: "0 0 30,31 * *"}, "2027-02-01 2027-03-30 2027-03-31 2027-04-30 2027-05-30"},
		"nearest weekday":                {settings{Cron: "0 0 1W * *"}, "2027-04-02 2027-05-03 2027-06-01"},
		"leap day":                       {settings{Cron: "0 0 29 2 *", Timezone: berlin}, "2097-01-01 2104-02-29"},

		"seconds":          {settings{Every: "1s"}, "2027-01-01T00:00:00.5 2027-01-01T00:00:01 2027-01-01T00:00:02"},
		"on the hour":      {settings{Every: "1h", Timezone: "Asia/Kolkata"}, "2027-01-01T00:10 2027-01-01T01:00"},
		"uneven interval":  {settings{Every: "7h", Start: "2027-01-01T10:00"}, "2026-01-01 2027-01-01T10:00 2027-01-01T17:00 2027-01-02 2027-01-02T07:00"},
		"uneven, weekdays": {settings{Every: "7h", Start: "2027-01-01T17:00", Weekdays: list{"mon-fri"}}, "2027-01-01T18:00 2027-01-04T01:00"},
		"every second day, hourly": {settings{Every: "2d", Start: "2027-06-01", From: "09:00", To: "17:00", Repeat: "1h"},
			"2027-06-01T15:30 2027-06-01T16:00 2027-06-01T17:00 2027-06-03T09:00"},
		"overnight window": {settings{Every: "3h", From: "22:00", To: "04:00", Weekdays: list{"Friday"}},
			"2027-01-01 2027-01-01T22:00 2027-01-02T01:00 2027-01-02T04:00 2027-01-08T22:00"},
		"fortnightly":    {settings{Every: "2w", Start: "2027-01-06", Weekdays: list{"mon", "thu"}, At: list{"9:30 pm"}}, "2027-01-01 2027-01-07T21:30 2027-01-18T21:30"},
		"never drifts":   {settings{Every: "1mo", Start: "2027-01-31"}, "2027-01-01 2027-01-31 2027-03-31 2027-05-31"},
		"month ends":     {settings{Every: "1mo", Days: list{"30", "last"}, End: "2027-04-30", At: list{"18:00"}}, "2027-02-01 2027-02-28T18:00 2027-03-30T18:00 2027-03-31T18:00 2027-04-30T18:00 end"},
		"quarters":       {settings{Every: "3mo"}, "2027-02-01 2027-04-01 2027-07-01"},
		"daily, by wall": {settings{Every: "24h", Start: "2027-03-27T09:00", Timezone: berlin}, "2027-03-27T10:00 2027-03-28T09:00"},
	} {
		t.Run(name, func(t *testing.T) {
			runs := strings.Fields(c.runs)
			expectRuns(t, c.settings, runs[0], runs[1:]...)
		})
	}
}

func TestMistakesNameTheirKey(t *testing.T) {
	if len(action.InputsOf[settings]()) == 0 {
		t.Error("the settings declare no inputs")
	}
	for want, s := range map[string]settings{
		"every is missing":                  {},
		"cron is not valid: 6 bare":         {Cron: "0 0 11 * * 4"},
		"cron is not valid: that date":      {Cron: "0 0 30 2 *"},
		`cron is not valid: "60"`:           {Cron: "60 * * * *"},
		"cron is not valid: the step":       {Cron: "*/90 * * * *"},
		"cron is not valid: AWS's form nee": {Cron: "cron(0 0 * * * *)"},
		"every cannot be used with cron":    {Cron: "@daily", Every: "1d"},
		"every must be":                     {Every: "500ms"},
		"timezone is not":                   {Every: "1d", Timezone: "IST+5"},
		"at needs":                          {Every: "1h", At: list{"09:00"}},
		"at must be":                        {At: list{"25:00"}},
		"from needs repeat":                 {Every: "1d", From: "09:00"},
		"weekdays must be names":            {Weekdays: list{"1"}},
		"days leaves no day":                {Every: "1y", Start: "2027-02-01", Days: list{"30"}},
		"end comes before":                  {Every: "1d", Start: "2027-02-01", End: "2027-01-01"},
		"start must be":                     {Every: "1d", Start: "1/6/2027"},
	} {
		_, err := cron.New(s, time.UTC)
		if _, ok := errors.AsType[*value.Mismatch](err); !ok || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestWordsAndAWS(t *testing.T) {
	for _, c := range []struct {
		settings
		words, aws string
	}{
		{settings{Cron: "0 11 * * 4#4"}, "at 11:00, on the fourth Thursday of the month", "cron(0 11 ? * 5#4 *)"},
		{settings{Cron: "0 11 1 1,4,7,10 *"}, "at 11:00, on day 1 of the month, in January, April, July and October", "cron(0 11 1 1,4,7,10 ? *)"},
		{settings{Cron: "*/15 9-17 * * 1-5"}, "every 15 minutes of hours 9 to 17, on Monday to Friday", "cron(0,15,30,45 9-17 ? * 2-6 *)"},
		{settings{Days: list{"31"}}, "at 00:00, on day 31 of the month, skipping a day that the month lacks", "cron(0 0 31 * ? *)"},
		{settings{Every: "10s"}, "every 10 seconds", "cron(* * * * ? *)"},
		{settings{Every: "2d", Start: "2027-06-01", From: "09:00", To: "17:00", Repeat: "1h"},
			"every hour from 09:00 to 17:00, every 2 days, starting 2027-06-01", "cron(0 9-17 * * ? *)"},
	} {
		s := build(t, c.settings)
		if aws, _ := s.AWS(); s.Describe() != c.words+" (UTC)" || aws != c.aws {
			t.Errorf("got %q and %s, want %q and %s", s.Describe(), aws, c.words, c.aws)
		}
	}
}

func randomSettings(r *rand.Rand) settings {
	one := func(choices string) string {
		all := strings.Split(choices, "|")
		return all[r.IntN(len(all))]
	}
	s := settings{Timezone: one("UTC|Europe/Berlin|America/Santiago|Asia/Kathmandu|Australia/Lord_Howe"), Start: one("||2027-01-31|2027-06-01T09:17")}
	if r.IntN(2) == 0 {
		s.Cron = fmt.Sprint(one("*|0|*/7|50-10|3,59"), " ", one("*|2|0|22-3|*/5"), " ", one("*|*|L|LW|L-3|1W|31W|15,L|*/9|29-31"), " ",
			one("*|*|2|nov-mar"), " ", one("*|*|0|7|1-5|5L|2#5|1#1,5#3"))
		return s
	}
	s.Every, s.Weekdays, s.Days = one("1m|7m|90m|5h|6h|36h|1d|3d|2w|1mo|5mo"), strings.Fields(one("||mon-fri|sun sat")), strings.Fields(one("|||last|1 31"))
	s.At, s.Repeat = strings.Fields(one("||02:30|00:05 18:40")), one("||45m")
	s.From, s.To = one("||09:10|22:00"), one("||17:00")
	return s
}

func TestRandomSchedules(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for valid := 0; valid < 1000; {
		settings := randomSettings(r)
		s, err := cron.New(settings, time.UTC)
		if err != nil {
			continue
		}
		valid++
		expression, zone := s.AWS()
		ticks := build(t, cron.Settings{Cron: expression, Timezone: zone})
		if len(expression) > 256 {
			t.Fatalf("%s is too long for AWS", expression)
		}
		from := time.Unix(1798761600+r.Int64N(2*365*86400), 0)
		at := from
		for range 20 {
			next, ok := s.Next(at)
			if !ok || !next.After(at) {
				t.Fatalf("%+v: after %v came %v", settings, at, next)
			}
			if tick, _ := ticks.Next(next.Add(-time.Second)); !tick.Equal(next) {
				t.Fatalf("%+v owes %v, but %s next ticks at %v", settings, next, expression, tick)
			}
			if latest, ok := s.Latest(from, next.Add(-time.Millisecond)); ok != at.After(from) || ok && !latest.Equal(at) {
				t.Fatalf("%+v: the latest before %v is %v, not %v", settings, next, at, latest)
			}
			at = next
		}
	}
}

func BenchmarkLatestAfterAYear(b *testing.B) {
	s, now := build(b, settings{Every: "1s", Timezone: "Europe/Berlin"}), time.Unix(1798761600, 0)
	for b.Loop() {
		s.Latest(now.AddDate(-1, 0, 0), now)
	}
}

func FuzzNew(f *testing.F) {
	f.Add("0 11 L-2,3W jan-mar 4#4", "", "", "")
	f.Add("cron(0/5 22 ? * 6L 2027-2030)", "", "", "2027-06-01")
	f.Add("", "2w", "09:00", "2027-06-01T09:00+02:00")
	f.Fuzz(func(t *testing.T, expression, every, at, start string) {
		s, err := cron.New(settings{Cron: expression, Every: every, At: strings.Fields(at), Start: start, Timezone: "Europe/Berlin"}, nil)
		if err != nil {
			return
		}
		now := time.Unix(1798761600, 0)
		if next, ok := s.Next(now); ok && !next.After(now) {
			t.Errorf("after %v came %v", now, next)
		}
		if aws, _ := s.AWS(); !strings.HasPrefix(aws, "cron(") || s.Describe() == "" {
			t.Errorf("got %q and %q", aws, s.Describe())
		}
	})
}
