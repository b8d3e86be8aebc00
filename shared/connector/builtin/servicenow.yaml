description: A ServiceNow instance, through the Table API. Every field is text, and times are in UTC.
connection:
  example: |
    instance: acme
    username: integration
    password: {secret: SERVICENOW_PASSWORD}
  settings:
    instance: {type: string, help: The name before .service-now.com.}
    username: {type: string, help: "An integration user, whose time zone should be UTC."}
    password: {type: secret, help: The user's password.}
  base_url: https://${settings.instance}.service-now.com
  basic: {username: =settings.username, password: =settings.password}
  oauth2:
    token_url: https://${settings.instance}.service-now.com/oauth_token.do
    authorize_url: https://${settings.instance}.service-now.com/oauth_auth.do
  test: {url: /api/now/table/sys_user, query: {sysparm_limit: 1, sysparm_fields: sys_id}, response: json}
errors:
  # A transaction that exceeds its time limit answers 200 with a part of the result.
  - if: =response.status >= 400 || response.body.status == "failure"
    message: '=[response.body.error.message, response.body.error.detail].compact.join(": ")'
# A page may be short or empty where access rules hide records, so only the link shows the end.
paging: {by: link, items: result}
types:
  record: {sys_id: string, "...": any}
actions:
  create_record:
    help: Create a record, such as an incident.
    example: |
      table: incident
      fields: {short_description: The daily load failed}
    inputs:
      table: &table {type: string, help: The table's name.}
      fields: &fields {type: {}, help: "Values by column. ServiceNow ignores a column that does not exist, so the step fails if the record lacks one."}
    steps:
      - &format_times
        id: fields
        value: '=inputs.fields.transform_values { |field| field.is_a?("Time") ? field.utc.strftime("%Y-%m-%d %H:%M:%S") : field }'
      - request: {method: POST, url: "/api/now/table/${inputs.table}", query: &plain {sysparm_exclude_reference_link: true}, json: =fields}
        response_type: &result {result: record}
      - &check_fields
        if: =inputs.fields.to_a.any? { |name, field| !response.body.result.key?(name) }
        fail: '${inputs.table} ${response.body.result.sys_id} was saved without ${inputs.fields.to_a.map(&:first).reject { |name| response.body.result.key?(name) }.join(", ")}, which the table lacks or the user cannot read'
    output: =response.body.result
  update_record:
    help: Change the given fields of a record.
    example: |
      table: incident
      id: 9d385017c611228701d22104cc95c371
      fields: {state: "6"}
    inputs:
      table: *table
      id: &id {type: string, help: The record's sys_id.}
      fields: *fields
    steps:
      - *format_times
      - request: {method: PATCH, url: &record_url "/api/now/table/${inputs.table}/${inputs.id}", query: *plain, json: =fields}
        response_type: *result
      - *check_fields
    output: =response.body.result
  get_record:
    help: Read a record.
    example: &record_example |
      table: incident
      id: 9d385017c611228701d22104cc95c371
    inputs: {table: *table, id: *id}
    request: {url: *record_url, query: *plain, response: json}
    response_type: *result
    output: =response.body.result
  delete_record:
    help: Delete a record.
    example: *record_example
    inputs: {table: *table, id: *id}
    request: {method: DELETE, url: *record_url}
    output: {sys_id: =inputs.id}
  search_records:
    help: List the records that match an encoded query. By default ServiceNow ignores a condition on a column that does not exist.
    example: |
      table: incident
      query: active=true^correlation_id=${job.id}
    inputs:
      table: *table
      query:
        type: string
        help: An encoded query. A value cannot add a condition or a script, and a list may follow IN.
        escape: >-
          =preceding_text.match?(/IN([^^=]*,)?\z/).then { |is_in_list|
          (is_in_list && value.is_a?("Array") ? value : [value]).map { |item|
          item.nil? || item.is_a?("Array") || item.is_a?("Hash") || is_in_list && item.to_s.include?(",") ? nil :
          item.is_a?("Time") ? item.utc.strftime("%Y-%m-%d %H:%M:%S") : item.to_servicenow } }.then { |literals|
          literals.empty? || literals.include?(nil) ? nil : literals.join(",") }
      columns?: &columns {type: [string], help: "The columns to read. Unless set, all."}
    request:
      url: /api/now/table/${inputs.table}
      query:
        <<: *plain
        sysparm_query: ${inputs.query}^ORDERBYsys_id
        sysparm_fields: '=inputs.columns && (["sys_id"] | inputs.columns)'
        sysparm_limit: 1000
      styles: comma
      paging: true
    item_type: record
    output: {records: =response.items}
  attach_file:
    help: Attach a file to a record.
    example: |
      table: incident
      id: 9d385017c611228701d22104cc95c371
      name: load.log
      content: The log
    inputs:
      table: *table
      id: *id
      name: {type: string, help: The file's name.}
      content: {type: file, help: A file or text.}
    request:
      method: POST
      url: /api/now/attachment/file
      query: {table_name: =inputs.table, table_sys_id: =inputs.id, file_name: =inputs.name}
      body: =inputs.content
    response_type: *result
    output: =response.body.result
polls:
  changed_records:
    help: Records that are created or changed.
    example: "table: incident"
    inputs:
      table: *table
      query?: {type: string, help: "An encoded query that records must match, with no ^NQ."}
      columns?: *columns
    request:
      url: /api/now/table/${inputs.table}
      query:
        <<: *plain
        sysparm_query: '=[since && "sys_updated_on>#{since.strftime("%Y-%m-%d %H:%M:%S")}", inputs.query, "ORDERBYsys_id"].compact.join("^")'
        sysparm_fields: '=inputs.columns && (["sys_id", "sys_updated_on", "sys_mod_count"] | inputs.columns)'
        sysparm_limit: 1000
      styles: comma
      paging: true
    item_type: record
    key: =item.sys_id
    sort: ${item.sys_updated_on}Z
    version: =item.sys_mod_count
