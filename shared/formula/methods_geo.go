package formula

import (
	"strings"
	"sync"

	"github.com/biter777/countries"
	"github.com/bojanz/currency"

	"github.com/tadka/tadka/shared/value"
)

func geoMethods() []decl {
	return []decl{
		{"string.to_country_alpha2() string", "The two-letter code of a country given by name or code. Here and below, what is unknown gives nil.", `"Germany".to_country_alpha2 → "DE"`, ofCountry(countries.CountryCode.Alpha2)},
		{"string.to_country_alpha3() string", "A country's three-letter code.", `"in".to_country_alpha3 → "IND"`, ofCountry(countries.CountryCode.Alpha3)},
		{"string.to_country_name() string", "A country's name.", `"JP".to_country_name → "Japan"`, ofCountry(countries.CountryCode.String)},
		{"string.to_currency_code() string", "The code of a country's currency.", `"Croatia".to_currency_code → "EUR"`, ofCurrency(func(code string) string { return code })},
		{"string.to_currency_name() string", "The name of a currency, given by its code or its country.", `"INR".to_currency_name → "Indian Rupee"`, ofCurrency(currencyName)},
		{"string.to_currency_symbol() string", "The symbol of a currency, given by its code or its country.", `"GB".to_currency_symbol → "£"`, ofCurrency(func(code string) string {
			symbol, _ := currency.GetSymbol(code, currency.NewLocale("en-"+code[:2]))
			return symbol
		})},
		{"string.to_state_code(string?) string", "The code of a state of the United States, or of a given country.", `"Ontario".to_state_code("CA") → "ON"`, func(c call) value.Value { code, _ := c.state(); return textOrNil(code) }},
		{"string.to_state_name(string?) string", "A state's name, in capitals.", `"ny".to_state_name → "NEW YORK"`, func(c call) value.Value { _, name := c.state(); return textOrNil(name) }},
	}
}

func textOrNil(s string) value.Value {
	if s == "" {
		return nil
	}
	return value.String(s)
}

func (e *evaluator) country(name string) (countries.CountryCode, bool) {
	e.spend(20 + len(name))
	country := countries.ByName(transliterate(name))
	return country, len(country.Alpha2()) == 2
}

func ofCountry(fact func(countries.CountryCode) string) func(call) value.Value {
	return func(c call) value.Value {
		if country, ok := c.country(raw(c.self)); ok {
			return value.String(fact(country))
		}
		return nil
	}
}

func ofCurrency(fact func(code string) string) func(call) value.Value {
	return func(c call) value.Value {
		code := strings.ToUpper(strings.TrimSpace(c.text()))
		if code == "" || !currency.IsValid(code) {
			country, _ := c.country(code)
			if code, _ = currency.ForCountryCode(country.Alpha2()); code == "" {
				return nil
			}
		}
		return textOrNil(fact(code))
	}
}

// currencyName is the ISO 4217 name, but for the one name that Workato documents.
func currencyName(code string) string {
	switch known := countries.CurrencyCodeByName(code); {
	case code == "USD":
		return "Dollars"
	case known.IsValid():
		return known.String()
	}
	return ""
}

var statesByCountry = sync.OnceValue(countries.AllSubdivisionsByCountryCode)

func (c call) state() (code, name string) {
	country, _ := c.country(c.textArg(0, "US"))
	wanted := transliterate(strings.TrimSpace(c.text()))
	for _, state := range statesByCountry()[country] {
		c.spend(20)
		_, code, _ := strings.Cut(string(state), "-")
		if strings.EqualFold(wanted, code) || strings.EqualFold(wanted, transliterate(state.String())) {
			return code, strings.ToUpper(state.String())
		}
	}
	return "", ""
}
