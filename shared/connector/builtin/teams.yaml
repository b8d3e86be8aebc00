description: A Microsoft Teams bot, through the Bot Connector API.
connection:
  example: |
    tenant_id: acme.onmicrosoft.com
    client_id: 5f1c0e52-7d0a-4c57-9a3e-2b6f0d8c1a44
    client_secret: {secret: ENTRA_CLIENT_SECRET}
  settings:
    tenant_id: {type: string, help: The Entra ID tenant.}
    client_id: {type: string, help: The application's id.}
    client_secret: {type: secret, help: The application's secret.}
  base_url: https://smba.trafficmanager.net/teams
  oauth2:
    token_url: https://login.microsoftonline.com/${settings.tenant_id}/oauth2/v2.0/token
    authorize_url: https://login.microsoftonline.com/${settings.tenant_id}/oauth2/v2.0/authorize
    client_id: =settings.client_id
    client_secret: =settings.client_secret
    client_auth: body
    scopes: ["https://api.botframework.com/.default"]
errors:
  - message: "${response.body.error.code}: ${response.body.error.message}"
actions:
  post:
    help: Post text or an Adaptive Card in a channel or a chat that the bot is in.
    example: |
      conversation: 19:8f3a@thread.tacv2
      card:
        type: AdaptiveCard
        version: "1.5"
        body: [{type: TextBlock, text: Approve the order?}]
        actions: [{type: Action.Submit, title: Approve, data: {approved: true}}]
    inputs:
      conversation: &conversation {type: string, help: The id of a channel or a chat.}
      <<: &content_inputs
        text?: {type: string, help: Plain text.}
        card?: {type: {}, help: An Adaptive Card.}
      thread?: {type: string, help: The id of the channel message to reply to.}
    steps:
      - &check_content {if: =inputs.text.nil? && inputs.card.nil?, fail: the message needs text or a card}
      - request:
          method: POST
          url: /v3/conversations/${[inputs.conversation, inputs.thread].compact.join(";messageid=")}/activities
          json: &activity
            type: message
            textFormat: plain
            text: =inputs.text
            attachments: '=inputs.card ? [{contentType: "application/vnd.microsoft.card.adaptive", content: inputs.card}] : skip'
        response_type: {id: string}
    output: {conversation: =inputs.conversation, id: =response.body.id}
  send:
    help: Post or replace a message in a channel or a chat, or in the bot's chat with a user.
    example: |
      to: 29:1bSnHZ7Js2ST
      text: The order is approved
    inputs:
      to: {type: string, help: "The id of a channel or a chat, or a user's Teams id or Entra object id. For a user, the connection's tenant_id must be the GUID."}
      <<: *content_inputs
      replaces?: {type: string, help: "The id of a message to replace. If it is blank, a new message is posted."}
    steps:
      - *check_content
      - id: chat
        if: =inputs.to.match?(/\A(29:|\h{8}(-\h{4}){3}-\h{12}\z)/)
        idempotent: true
        request:
          method: POST
          url: /v3/conversations
          json: {isGroup: false, members: [{id: =inputs.to}], tenantId: =settings.tenant_id, channelData: {tenant: {id: =settings.tenant_id}}}
      - {id: conversation, value: =chat&.body&.id || inputs.to}
      - if: =inputs.replaces.blank?
        request: {method: POST, url: "/v3/conversations/${conversation}/activities", json: *activity}
      - if: =inputs.replaces.present?
        request: {method: PUT, url: "/v3/conversations/${conversation}/activities/${inputs.replaces}", json: *activity}
    output: {conversation: =conversation, id: =inputs.replaces.presence || response.body.id}
    output_type: {conversation: string, id: string}
  update:
    help: Replace a message that the bot posted, as after a card is submitted.
    example: |
      conversation: 19:8f3a@thread.tacv2
      id: "1798761600123"
      text: The order is approved
    inputs:
      conversation: *conversation
      id: &id {type: string, help: The message's id.}
      <<: *content_inputs
    steps:
      - *check_content
      - request: {method: PUT, url: "/v3/conversations/${inputs.conversation}/activities/${inputs.id}", json: *activity}
    output: {conversation: =inputs.conversation, id: =inputs.id}
  delete:
    help: Delete a message that the bot posted.
    example: |
      conversation: 19:8f3a@thread.tacv2
      id: "1798761600123"
    inputs: {conversation: *conversation, id: *id}
    request: {method: DELETE, url: "/v3/conversations/${inputs.conversation}/activities/${inputs.id}"}
    output: {id: =inputs.id}
  open_chat:
    help: Get the bot's chat with a user who has its app installed.
    example: |
      user: 29:1bSnHZ7Js2ST
      tenant: 72f988bf-86f1-41af-91ab-2d7cd011db47
    inputs:
      user: {type: string, help: The user's Teams id or Entra object id.}
      tenant: {type: string, help: The tenant's GUID.}
    request:
      method: POST
      url: /v3/conversations
      json: {isGroup: false, members: [{id: =inputs.user}], tenantId: =inputs.tenant, channelData: {tenant: {id: =inputs.tenant}}}
    idempotent: true
    response_type: {id: string}
    output: {conversation: =response.body.id}
  list_members:
    help: List the members of a team or a chat.
    example: "conversation: 19:8f3a@thread.tacv2"
    inputs: {conversation: *conversation}
    request:
      url: /v3/conversations/${inputs.conversation}/pagedmembers
      paging: {by: cursor, items: members, next: continuationToken, parameter: continuationToken}
    item_type: {id: string, name?: string, email?: string, aadObjectId?: string, "...": any}
    output: {members: =response.items}
