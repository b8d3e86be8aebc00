description: Zendesk Support.
connection:
  example: |
    subdomain: acme
    email: robot@example.com
    api_token: {secret: ZENDESK_TOKEN}
  settings:
    subdomain: {type: string, help: The name before .zendesk.com.}
    email: {type: string, help: An agent's address.}
    api_token: {type: secret, help: An API token.}
  base_url: https://${settings.subdomain}.zendesk.com
  basic: {username: "${settings.email}/token", password: =settings.api_token}
  oauth2:
    token_url: https://${settings.subdomain}.zendesk.com/oauth/tokens
    authorize_url: https://${settings.subdomain}.zendesk.com/oauth/authorizations/new
    client_auth: body
  test: {url: /api/v2/tickets/count}
errors:
  - message: '=[response.body.description || response.body.error, response.body.details&.to_json].compact.join(": ")'
paging: {by: cursor, items: results, next: meta.after_cursor, more: meta.has_more, parameter: "page[after]"}
types:
  ticket: {id: integer, subject?: string, status: string, priority?: string, tags?: [string], created_at: datetime, updated_at: datetime, "...": any}
actions:
  create_ticket:
    help: Create a ticket, with an idempotency key.
    example: |
      subject: The order has not arrived
      text: Order 1042
      requester: {name: Acme, email: buyer@example.com}
    inputs:
      subject: {type: string, help: The subject.}
      text: &text {type: string, help: The comment.}
      requester?: {type: {name?: string, email: string}, help: A new user needs a name.}
      priority?: &priority {type: {one_of: [low, normal, high, urgent]}, help: The priority.}
      tags?: &tags {type: [string], help: All of the ticket's tags.}
      fields?: &fields {type: {}, help: "Other fields of Zendesk's API, such as custom_fields."}
    request:
      method: POST
      url: /api/v2/tickets
      json: {ticket: '=inputs.except("text", "fields").merge({comment: {body: inputs.text}}).merge(inputs.fields || {})'}
      idempotency_key: true
    <<: &result {response_type: {ticket: ticket}, output: =response.body.ticket}
  get_ticket:
    help: Read a ticket.
    example: &ticket_example "id: 35436"
    inputs:
      id: &id {type: integer, help: The ticket's id.}
    request: {url: &ticket_url "/api/v2/tickets/${inputs.id}"}
    <<: *result
  update_ticket:
    help: Change the given fields of a ticket.
    example: |
      id: 35436
      status: solved
    inputs:
      id: *id
      status?: {type: {one_of: [new, open, pending, hold, solved, closed]}, help: The status.}
      assignee_email?: {type: string, help: The address of the agent to assign.}
      priority?: *priority
      tags?: *tags
      fields?: *fields
    steps:
      - {if: =inputs.fields&.key?("comment"), fail: "add a comment with zendesk.comment, which is never sent twice"}
      - request: {method: PUT, url: *ticket_url, json: {ticket: '=inputs.except("id", "fields").merge(inputs.fields || {})'}}
        response_type: {ticket: ticket}
    output: =response.body.ticket
  comment:
    help: Add a comment to a ticket.
    example: |
      id: 35436
      text: The order has shipped
      public: true
    inputs:
      id: *id
      text: *text
      public: {type: boolean, default: false, help: Whether the requester sees it.}
    request: {method: PUT, url: *ticket_url, json: {ticket: {comment: {body: =inputs.text, public: =inputs.public}}}}
    idempotent: false
    <<: *result
  list_comments:
    help: List the comments of a ticket.
    example: *ticket_example
    inputs: {id: *id}
    request: {url: "/api/v2/tickets/${inputs.id}/comments", query: {"page[size]": 100}, paging: {items: comments}}
    item_type: {id: integer, body: string, public: boolean, author_id: integer, created_at: datetime, "...": any}
    output: {comments: =response.items}
  search:
    help: List the tickets, users, organizations or groups that match a query.
    example: "query: status:open subject:${job.recipe}"
    inputs:
      query:
        type: string
        help: Zendesk's search syntax, without type. Values are quoted, and cannot be blank or contain a double quote or a backslash.
        quote: >-
          =value.is_a?("Time") ? value.utc.strftime("%Y-%m-%dT%H:%M:%SZ") : value.is_a?("Date") || value.in?([true, false]) ? text :
          value.blank? || value.is_a?("Array") || value.is_a?("Hash") || text.match?(/["\\]/) ? nil : '"' + text + '"'
      kind: {type: {one_of: [ticket, user, organization, group]}, default: ticket, help: What to search for.}
    request: {url: /api/v2/search/export, query: {query: =inputs.query, "filter[type]": =inputs.kind, "page[size]": 100}, paging: true}
    item_type: {id: integer, "...": any}
    output: {results: =response.items}
  upsert_user:
    help: Create a user, or update the one with that email address.
    example: |
      email: buyer@example.com
      name: Acme
    inputs:
      email: {type: string, help: The user's address.}
      name: {type: string, help: The user's name.}
      fields?: *fields
    request: {method: POST, url: /api/v2/users/create_or_update, json: {user: '=inputs.except("fields").merge(inputs.fields || {})'}}
    idempotent: true
    response_type: {user: {id: integer, name: string, email?: string, "...": any}}
    output: =response.body.user
polls:
  changed_tickets:
    help: Tickets that are created or changed, once Zendesk's search has indexed them.
    request:
      url: /api/v2/search/export
      query: {query: 'updated>${since || "2000-01-01"}', "filter[type]": ticket, "page[size]": 100}
      paging: true
    item_type: ticket
    key: =item.id
    sort: =item.updated_at
