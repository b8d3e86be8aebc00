description: A Jira Cloud site.
connection:
  example: |
    url: https://acme.atlassian.net
    email: robot@example.com
    api_token:
      secret: JIRA_TOKEN
  settings:
    url: {type: string, help: "The site, such as https://acme.atlassian.net. For a token with scopes, https://api.atlassian.com/ex/jira/CLOUD_ID."}
    email: {type: string_or_secret, help: The address of the account that owns the token.}
    api_token: {type: secret, help: An Atlassian API token.}
  base_url: =settings.url
  basic: {username: =settings.email, password: =settings.api_token}
  test: {url: /rest/api/3/myself, response: json}
errors:
  # With a wrong or expired token, a search answers 200 and no issues, and a write says that its project or issue does not exist.
  - if: =response.headers["x-seraph-loginreason"].to_s.match?(/FAILED|DENIED/)
    message: Jira did not accept the login (${response.headers["x-seraph-loginreason"]}); check the email and api_token
  - message: '=((response.body.errorMessages || []) + (response.body.errors || {}).map { |name, problem| "#{name}: #{problem}" }).join("; ")'
types:
  issue: {id: string, key: string, fields?: {}, "...": any}
actions:
  create:
    help: Create an issue.
    example: |
      project: OPS
      summary: The daily load failed
      description: See job ${job.id}
    inputs:
      project: {type: string, help: The project's key.}
      type: {type: string, default: Task, help: The issue type's name.}
      summary: {type: string, help: One line of at most 255 characters.}
      description?: &description {type: any, help: "Plain text, or a record in Atlassian Document Format."}
      fields?: &fields {type: {}, help: "Other fields by id, as Jira's API takes them, such as labels or customfield_10010. Null clears one."}
    steps:
      - &merge_description {id: provided, value: '=(inputs.fields || {}).merge({description: inputs.description}.compact)'}
      - &format_times
        id: formatted
        value: '=provided.transform_values { |field| field.is_a?("Time") ? field.strftime("%Y-%m-%dT%H:%M:%S.%3N%z") : field }'
      # Text becomes Atlassian Document Format, in which nothing is markup and an empty text node is invalid.
      - &build_documents
        id: fields
        value: >-
          =formatted.merge(formatted.slice("description", "environment").reject { |name, field| field.is_a?("Hash") || field.to_json == "null" }.transform_values { |field|
          {type: "doc", version: 1, content: ((field.is_a?("Array") ? field.to_json : field.to_s).gsub("\r\n", "\n").sub(/\n+\z/, "").split("\n\n", -1).presence || [""]).map { |paragraph|
          {type: "paragraph", content: paragraph.split("\n", -1).flat_map { |line| [{type: "hardBreak"}, line == "" ? nil : {type: "text", text: line}] }.drop(1).compact} }} })
      - request:
          method: POST
          url: /rest/api/3/issue
          json: {fields: "=fields.merge({summary: inputs.summary.strip, project: {key: inputs.project}, issuetype: {name: inputs.type}})"}
          response: json
      - {if: =response.body&.id.blank?, fail: "Jira accepted the issue but returned no id, so it may or may not have been created", error_type: service}
    record_write: =response.body.id
    output: {id: =response.body.id, key: =response.body.key}
    output_type: {id: string, key: string}
  update:
    help: Change the given fields of an issue, and leave the rest.
    example: |
      issue: OPS-42
      fields:
        labels:
          - urgent
    inputs:
      issue: &issue {type: string, help: The issue's key or id.}
      summary?: {type: string, help: A new summary.}
      description?: *description
      fields?: *fields
    steps:
      - *merge_description
      - *format_times
      - *build_documents
      - request:
          method: PUT
          url: /rest/api/3/issue/${inputs.issue}
          json: {fields: '=inputs.summary.to_s == "" ? fields : fields.merge({summary: inputs.summary.strip})'}
          response: json
    record_write: =inputs.issue
    output: {key: =inputs.issue}
  comment:
    help: Add a comment to an issue.
    example: |
      issue: OPS-42
      text: The load was run again
    inputs: {issue: *issue, text: *description}
    steps:
      - {id: formatted, value: {description: =inputs.text}}
      - *build_documents
      - request: {method: POST, url: "/rest/api/3/issue/${inputs.issue}/comment", json: {body: =fields.description}, response: json}
    record_write: =inputs.issue
    output: {id: =response.body&.id}
    output_type: {id: string}
  transition:
    help: Move an issue through its workflow.
    example: |
      issue: OPS-42
      to: Done
    inputs:
      issue: *issue
      to: {type: string, help: "A transition's name or id, or the status that it leads to."}
      fields?: {type: {}, help: "Fields of the transition's screen, such as resolution."}
    steps:
      - request: {url: &transitions_url "/rest/api/3/issue/${inputs.issue}/transitions", response: json}
      - {id: offered, value: "=response.body&.transitions || []"}
      - id: matches
        value: >-
          =3.times.map { |index| offered.select { |option| [option.id, option.name, option.dig("to", "name")][index].to_s.downcase == inputs.to.downcase } }.find(&:present?) || []
      - if: =matches.length != 1
        error_type: service
        fail: >-
          ${inputs.issue} has ${matches.empty? ? "no transition" : "more than one transition"} for ${inputs.to.to_json}; it offers ${offered.length}:
          ${offered.map { |option| "#{option.name} (id #{option.id}, to #{option.dig("to", "name")})" }.join(", ")}
      - {id: provided, value: "=inputs.fields || {}"}
      - *format_times
      - *build_documents
      - request: {method: POST, url: *transitions_url, json: {transition: {id: =matches.first.id}, fields: =fields}, response: json}
    record_write: =inputs.issue
    output: {key: =inputs.issue, status: '=matches.first.dig("to", "name")'}
    output_type: {key: string, status: string}
  search:
    help: Find issues with JQL, reading every page.
    example: |
      jql: project = OPS and created >= ${today}
      fields:
        - summary
        - status
    inputs:
      jql:
        type: string
        help: The query. Interpolated values are quoted for you.
        # A time is written in milliseconds, since Jira reads a written time in its user's zone.
        quote: >-
          =(value.is_a?("Array") ? value : [value]).map { |item|
          item.nil? ? "EMPTY" : item.is_a?("Numeric") ? item.to_s : item.is_a?("Time") ? item.strftime("%Q") : item.is_a?("Array") || item.is_a?("Hash") ? nil :
          '"' + item.to_s.gsub(/[\\"\n\r\t]/) { |character| character.to_json[1..-2] } + '"' }.then { |literals|
          literals.empty? || literals.include?(nil) ? nil :
          value.is_a?("Array") && !preceding_text.strip.end_with?("(") ? "(#{literals.join(", ")})" : literals.join(", ") }
      fields: {type: [string], default: ["*navigable"], help: The fields to return.}
      limit?: {type: integer, help: "The most issues to return. Unless set, all of them."}
      reconcile?: {type: [string], help: Up to 50 ids or keys of issues whose latest state the search must see. Those that this job wrote are added.}
    errors:
      - if: =response.status < 300 && response.body.issues.nil? && response.body.isLast.nil?
        message: Jira sent a page that has no list of issues
    steps:
      - {if: =inputs.limit && inputs.limit < 1, fail: limit must be at least 1}
      - {if: =inputs.reconcile && inputs.reconcile.length > 50, fail: "reconcile has ${inputs.reconcile.length} issues, and Jira takes at most 50"}
      - {id: recent, recent_writes: 50}
      - {id: written, value: "=((inputs.reconcile || []) | recent).first(50)"}
      # Jira leaves out key when it is asked for ids alone.
      - id: query
        value: {jql: =inputs.jql, fields: '=["key"] + inputs.fields', maxResults: "=[inputs.limit || 100, 100].min"}
      - id: found
        if: =written.all? { |reference| reference.match?(/\A\d+\z/) }
        read_only: true
        item_type: issue
        request:
          <<: &search_request
            method: POST
            url: /rest/api/3/search/jql
            paging: {by: cursor, in: json, parameter: nextPageToken, items: issues, next: nextPageToken, last: isLast, max_items: =inputs.limit}
          json: '=query.merge({reconcileIssues: written.map(&:to_i).presence}.compact)'
          # Jira may reject the id of a deleted issue.
          allow_status: '=written.empty? ? [] : [400]'
      - id: existing
        if: =found.nil? || found.status == 400
        read_only: true
        response_type: {issues?: [{id: string}]}
        request: {method: POST, url: /rest/api/3/issue/bulkfetch, json: {issueIdsOrKeys: =written, fields: [id]}, allow_status: [404]}
      - if: =!existing.nil?
        read_only: true
        item_type: issue
        request:
          <<: *search_request
          json: '=query.merge({reconcileIssues: (existing.status == 404 ? [] : existing.body.issues).map { |issue| issue.id.to_i }.uniq.presence}.compact)'
    output: {issues: =response.items}
