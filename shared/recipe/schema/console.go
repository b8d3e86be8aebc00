package schema

var (
	roleRules = described("Each is an email address, *@DOMAIN or group:NAME.", orNull(oneOrMany(text)))

	consoleSettings = described("Who may use the console, and where it runs.", mapping(object{
		"oidc": described("The OpenID Connect provider through which users sign in.", orNull(mapping(object{
			"issuer":        described("The provider's issuer URL.", text),
			"client_id":     text,
			"client_secret": secret,
			"scopes":        described("The scopes to request, instead of the default ones.", orNull(oneOrMany(text))),
			"groups_claim":  described("The claim that lists a user's groups. It is groups unless set.", orNull(text)),
		}))),
		"roles":  described("The users of each role.", orNull(mapping(object{"viewer": roleRules, "operator": roleRules, "admin": roleRules}))),
		"hosted": described("Whether the stack has a console function. It requires oidc.", orNull(boolean)),
	}))
)
