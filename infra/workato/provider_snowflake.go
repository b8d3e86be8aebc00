package workato

func init() {
	registerProvider("snowflake", provider{
		connection: &connectionType{kind: "snowflake", buildSettings: func(_ *connection, secret secretReference) *node {
			return mapping("account", "example", "user", "example", "private_key", secret("private key"))
		}},
		actions: map[string]actionTranslator{
			"search_rows_sql run_custom_sql": (*translation).customSQL, "export_csv export_csv_v2": translateExportCSV, "search_rows": translateSnowflakeSelect,
		},
	})
}

func translateSnowflakeSelect(t *translation, s *step) []*node {
	sql := joinText("select * from ", formatCode("", "identifier(%s)", orEmpty(t.takeValue("table"))))
	if where := t.takeSQL(s.schema.at("rows"), "where"); !where.absent() {
		sql = joinText(sql, "\nwhere ", where)
	}
	if order := t.takeConstant("orderby", "order_by"); order != "" {
		sql = joinText(sql, "\norder by "+order)
	}
	sql = joinText(sql, buildLimitClause(t.takeValue("limit").as(kindInteger)))
	s.takeInput("output_columns")
	return append(t.buildAction("snowflake.query", t.buildInputs("sql", t.node(sql))), t.readRows(s, 0)...)
}
