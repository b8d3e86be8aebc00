description: Google Sheets. Actions address columns by the names in the first row of a sheet.
connection:
  example: "service_account: {secret: GOOGLE_KEY_FILE}"
  settings:
    service_account: {type: secret, help: The JSON key file of a service account.}
    subject?: {type: string, help: "The user to act as, with domain-wide delegation."}
  base_url: https://sheets.googleapis.com
  oauth2:
    token_url: https://oauth2.googleapis.com/token
    authorize_url: https://accounts.google.com/o/oauth2/v2/auth?access_type=offline&prompt=consent
    scopes: ["https://www.googleapis.com/auth/spreadsheets"]
    jwt: {private_key: =settings.service_account, subject: =settings.subject}
  test: {url: /v4/spreadsheets/tadka-connection-test, allow_status: [404]}
errors:
  - if: =response.status == 403 && response.body.dig("error", "errors", 0, "reason").in?(["rateLimitExceeded", "userRateLimitExceeded"])
    message: =response.body.error.message
    outcome: unavailable
  - message: =response.body.error.message
types:
  row: {row_number: integer, values: {}}
actions:
  get_rows:
    help: Read every row that is not blank. A column with no header is named column_N, and an empty cell is null.
    example: &sheet_example |
      spreadsheet: 1BxiMVs0XRA5
      sheet: Orders
    inputs: &read_inputs
      <<: &sheet_inputs
        spreadsheet: {type: string, help: "The spreadsheet's id, from its URL."}
        sheet: {type: string, help: The sheet's name.}
      formatted: {type: boolean, default: false, help: "Read each cell as the text that the sheet displays, which is empty for an empty cell."}
    steps:
      - &name_sheet {id: prefix, value: "'${inputs.sheet.quote}'"}
      - &read_table
        request:
          url: /v4/spreadsheets/${inputs.spreadsheet}/values/${prefix}
          query: {valueRenderOption: '=inputs.formatted ? "FORMATTED_VALUE" : "UNFORMATTED_VALUE"', dateTimeRenderOption: FORMATTED_STRING}
      - &take_table {id: table, value: '=response.body["values"] || [[]]'}
      - &name_columns
        id: columns
        value: '=table.map(&:length).max.times.map { |index| table.first[index].to_s.gsub(/\A[\s\p{Z}]+|[\s\p{Z}]+\z/, "").presence || "column_#{index + 1}" }'
      - &check_columns
        if: =columns.uniq.length < columns.length || table.first.empty? && table.length > 1
        fail: >-
          the first row of ${inputs.sheet} ${table.first.empty? ? "is blank; it must have the headers" :
          "repeats the header " + columns.tally.select { |name, total| total > 1 }.keys.join(", ")}
      - &build_rows
        id: rows
        value: >-
          =table.each_with_index.drop(1).reject { |cells, index| cells.all? { |cell| cell == "" } }.map { |cells, index|
          {row_number: index + 1, values: columns.zip(cells).to_h { |name, cell| [name, inputs.formatted ? cell.to_s : cell == "" ? nil : cell] }} }
    output: {columns: =columns, rows: =rows}
    output_type: {columns: [string], rows: [row]}
  search_rows:
    help: Read the rows whose cells equal the given values, compared as text unless both are numbers.
    example: |
      spreadsheet: 1BxiMVs0XRA5
      sheet: Orders
      where: {Status: open}
    inputs:
      <<: *read_inputs
      where: {type: {}, help: Values by column. Null matches an empty cell.}
    steps:
      - *name_sheet
      - *read_table
      - *take_table
      - *name_columns
      - *check_columns
      - {id: unknown, value: =inputs.where.to_a.map(&:first) - columns}
      - &check_unknown
        if: =unknown.present?
        fail: '${inputs.sheet} has no column ${unknown.join(", ")}; its first row has ${columns.join(", ").presence || "no headers"}'
      - *build_rows
    output:
      rows: '=rows.select { |row| inputs.where.all? { |name, expected| row["values"][name].then { |cell| cell.to_s == expected.to_s || cell.is_a?("Numeric") && expected.is_a?("Numeric") && cell == expected } } }'
    output_type: {rows: [row]}
  append_rows:
    help: Add rows after the last one, in one request. Text is never parsed, so it cannot become a formula.
    example: |
      spreadsheet: 1BxiMVs0XRA5
      sheet: Orders
      rows: [{Order: 1042, Status: open}]
    inputs:
      <<: *sheet_inputs
      rows: {type: [{}], help: Values by column. An integer of over 15 digits is written as text.}
    steps:
      - *name_sheet
      - &read_header
        request:
          url: /v4/spreadsheets/${inputs.spreadsheet}/values/${prefix + "!1:1"}
          query: {valueRenderOption: UNFORMATTED_VALUE, dateTimeRenderOption: FORMATTED_STRING}
      - *take_table
      - *name_columns
      - *check_columns
      - {id: unknown, value: "=inputs.rows.flat_map { |row| row.to_a.map(&:first) }.uniq - columns"}
      - *check_unknown
      # The API finds the last row through column A, and starts at the first column of the table that it finds.
      - {if: '=table.first.first == ""', fail: "cell A1 of ${inputs.sheet} is empty; give column A a header, so that rows are added under their headers"}
      - id: appended
        if: =inputs.rows.present?
        request:
          method: POST
          url: /v4/spreadsheets/${inputs.spreadsheet}/values/${prefix + "!A:A"}:append
          query: {valueInputOption: RAW, insertDataOption: INSERT_ROWS}
          json:
            values: '=inputs.rows.map { |row| columns.map { |name| row[name].then { |cell| cell.nil? || cell.is_a?("Integer") && cell.abs >= 10 ** 15 ? cell.to_s : cell } } }'
    output:
      row_count: =inputs.rows.length
      range: =appended&.body&.updates&.updatedRange
    output_type: {row_count: integer, range?: string}
  append_cells:
    help: Add one row after the last one, by position, whatever the headers are. Text is never parsed.
    example: |
      spreadsheet: 1BxiMVs0XRA5
      sheet: Orders
      cells: [1042, null, open]
    inputs:
      <<: *sheet_inputs
      cells: {type: [any], help: "The values, from column A. An integer of over 15 digits is written as text."}
    steps:
      - *name_sheet
      - request:
          method: POST
          url: /v4/spreadsheets/${inputs.spreadsheet}/values/${prefix + "!A:A"}:append
          query: {valueInputOption: RAW, insertDataOption: INSERT_ROWS}
          json:
            values: '=[inputs.cells.map { |cell| cell.nil? || cell.is_a?("Integer") && cell.abs >= 10 ** 15 ? cell.to_s : cell }]'
    output: {range: =response.body.updates.updatedRange}
    output_type: {range: string}
  update_rows:
    help: Change the given cells of rows, in one request. Null clears a cell, and text is never parsed.
    example: |
      spreadsheet: 1BxiMVs0XRA5
      sheet: Orders
      rows: [{row_number: 2, values: {Status: shipped}}]
    inputs:
      <<: *sheet_inputs
      rows: {type: [row], help: "Each has a row_number, and values by column."}
    steps:
      - {if: "=inputs.rows.any? { |row| row.row_number < 2 }", fail: "row_number must be at least 2, since row 1 has the headers"}
      - *name_sheet
      - *read_header
      - *take_table
      - *name_columns
      - *check_columns
      - {id: unknown, value: '=inputs.rows.flat_map { |row| row["values"].to_a.map(&:first) }.uniq - columns'}
      - *check_unknown
      - if: =inputs.rows.present?
        idempotent: true
        request:
          method: POST
          url: /v4/spreadsheets/${inputs.spreadsheet}/values:batchUpdate
          json:
            valueInputOption: RAW
            # The API leaves a cell that is null as it is.
            data: >-
              =inputs.rows.map { |row| {range: "#{prefix}!A#{row.row_number}", values: [columns.map { |name| row["values"][name].then { |cell|
              cell.nil? && row["values"].key?(name) || cell.is_a?("Integer") && cell.abs >= 10 ** 15 ? cell.to_s : cell } }]} }
    output: {row_count: =inputs.rows.length}
  clear_range:
    help: Empty the cells of a range, and keep their formats.
    example: |
      spreadsheet: 1BxiMVs0XRA5
      sheet: Orders
      range: A2:Z
    inputs:
      <<: *sheet_inputs
      range: {type: string, help: In A1 notation.}
    request:
      method: POST
      url: /v4/spreadsheets/${inputs.spreadsheet}/values/${"'#{inputs.sheet.quote}'!#{inputs.range}"}:clear
      json: {}
    idempotent: true
    response_type: {clearedRange: string}
    output: {range: =response.body.clearedRange}
polls:
  new_rows:
    help: Rows that are added at the end of a sheet. A row is identified by its number, so rows must not be deleted, inserted or sorted.
    example: *sheet_example
    inputs: *read_inputs
    steps: [*name_sheet, *read_table, *take_table, *name_columns, *check_columns, *build_rows]
    items: =rows
    item_type: row
    key: =item.row_number
    sort: =item.row_number
    sort_format: number
    version: =item.row_number
