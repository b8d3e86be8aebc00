description: A Slack app in one workspace.
connection:
  example: |
    token:
      secret: SLACK_TOKEN
  settings:
    token: {type: secret, help: A bot token with the chat:write scope.}
    url: {type: string, default: "https://slack.com/api", help: The Web API's address.}
  base_url: =settings.url
  bearer: =settings.token
  test: {method: POST, url: /auth.test, json: {}}
errors:
  - {if: =response.body.error == "ratelimited", message: ratelimited, outcome: unavailable}
  # Slack documents that these two codes may follow a partial success. A body with neither ok nor a code is not Slack's.
  - {if: '=response.body.error.in?(["internal_error", "fatal_error"])', message: =response.body.error, outcome: unknown}
  - {if: =response.status < 300 && !response.body.ok && response.body.error.blank?, outcome: unknown}
  - {if: =response.body.error == "not_in_channel", message: not_in_channel; invite the app to the channel}
  - {if: =response.body.error == "channel_not_found", message: "channel_not_found; check the channel's id, and invite the app if it is private"}
  - if: =response.body.error == "missing_scope"
    message: missing_scope; give the app the ${response.body.needed || "method's"} scope and install it again
  - if: =!response.body.ok && response.body.error.present?
    message: '=[response.body.error, response.body.dig("response_metadata", "messages")].flatten.compact.join(": ")'
paging: {by: cursor, next: response_metadata.next_cursor}
types:
  user: {id: string, name: string, real_name?: string, deleted?: boolean, is_bot?: boolean, profile?: {}, "...": any}
  channel: {id: string, name?: string, is_private?: boolean, is_archived?: boolean, "...": any}
  message: {ts: string, text?: string, user?: string, thread_ts?: string, "...": any}
actions:
  post:
    help: Post a message. Its ts names it, for replies.
    example: |
      channel: "#loads"
      text: Job ${job.id} has finished
    inputs: &message_inputs
      channel: {type: string, help: "A channel's id or name, or a user's id."}
      text: &text
        type: string
        help: Slack's mrkdwn, up to 40,000 characters. Values are escaped, so they cannot mention anyone or disguise a link.
        escape: &escape =text.gsub("&", "&amp;").gsub("<", "&lt;").gsub(">", "&gt;")
      blocks?: &blocks
        type: [{}]
        help: Block Kit blocks, which make text the notification. Values in the text of a mrkdwn object are escaped.
        escape: *escape
        escape_in: {type: mrkdwn}
    steps:
      - &check_length {if: =inputs.text.length > 40000, fail: "text has ${inputs.text.length} characters, and Slack cuts a message off at 40000"}
      - request:
          method: POST
          url: /chat.postMessage
          headers: &json {Content-Type: application/json; charset=utf-8}
          json: {channel: =inputs.channel, text: =inputs.text, blocks: &present_blocks =inputs.blocks.presence || skip}
        response_type: &posted {channel: string, ts: string}
    output: &posted_output {channel: =response.body.channel, ts: =response.body.ts}
  reply:
    help: Reply in a thread.
    example: |
      channel: C0123456789
      thread: "1798761600.000100"
      text: All tables are loaded
    inputs:
      <<: *message_inputs
      thread: {type: string, help: The ts of the thread's first message.}
      broadcast: {type: boolean, default: false, help: Show the reply in the channel too.}
    steps:
      - {if: =inputs.thread == "", fail: thread is empty}
      - *check_length
      - request:
          method: POST
          url: /chat.postMessage
          headers: *json
          json: {thread_ts: =inputs.thread, reply_broadcast: =inputs.broadcast, channel: =inputs.channel, text: =inputs.text, blocks: *present_blocks}
        response_type: *posted
    output: *posted_output
  update:
    help: Replace the text and blocks of a message. With no blocks, those that it had are removed.
    example: |
      channel: C0123456789
      ts: "1798761600.000100"
      text: Approved in job ${job.id}
    inputs:
      channel: &channel {type: string, help: The channel's id.}
      ts: &ts {type: string, help: The message's ts.}
      text: *text
      blocks?: *blocks
    request:
      method: POST
      url: /chat.update
      headers: *json
      json: {channel: =inputs.channel, ts: =inputs.ts, text: =inputs.text, blocks: "=inputs.blocks || []"}
    idempotent: true
    output: &message_output {channel: =inputs.channel, ts: =inputs.ts}
  delete:
    help: Delete a message.
    example: &message_example |
      channel: C0123456789
      ts: "1798761600.000100"
    inputs: {channel: *channel, ts: *ts}
    request: {method: POST, url: /chat.delete, form: =inputs}
    output: *message_output
  post_ephemeral:
    help: Show a message to one user in a channel.
    example: |
      channel: C0123456789
      user: U0123456789
      text: Only you can see this
    inputs:
      channel: *channel
      user: &user {type: string, help: The user's id.}
      text: *text
      blocks?: *blocks
    request: {method: POST, url: /chat.postEphemeral, form: =inputs, styles: {blocks: json}}
    response_type: {message_ts: string}
    output: {ts: =response.body.message_ts}
  respond:
    help: Answer a slash command or an interaction at its response_url, which is valid for 30 minutes and five answers.
    example: |
      response_url: =trigger.response_url
      text: The order is approved
      replace_original: true
    inputs:
      response_url: {type: string, help: From a request whose Slack signature was verified.}
      text: *text
      blocks?: *blocks
      response_type: {type: {one_of: [ephemeral, in_channel]}, default: ephemeral, help: Who sees it.}
      replace_original: {type: boolean, default: false, help: Whether it replaces the message that has the button.}
    request: {method: POST, url: =inputs.response_url, anonymous: true, json: '=inputs.except("response_url")'}
    output: {}
  send:
    help: Post or replace a message whose values are Slack's markup. Nothing is escaped, so a value can mention people.
    example: |
      channel: C0123456789
      text: <@U0123456789> The order is approved
    inputs:
      channel: {type: string, help: "A channel's id or name, or a user's id."}
      text?: {type: string, help: Slack's mrkdwn.}
      blocks?: {type: [{}], help: Block Kit blocks.}
      attachments?: {type: [{}], help: Legacy attachments.}
      thread?: {type: string, help: The ts of the thread to post in.}
      replaces?: {type: string, help: "The ts of a message to replace. If it is blank, a new message is posted."}
      only_to?: {type: string, help: The id of the only user who sees the message.}
      response_url?: {type: string, help: That of the interaction which the message answers.}
      original: {type: {one_of: [keep, replace, delete]}, default: keep, help: What happens to the message of response_url.}
    steps:
      - {id: content, value: '=inputs.slice("text", "blocks", "attachments").compact_blank'}
      - {id: original, value: '=inputs.response_url.present? ? inputs.original : "keep"'}
      - {if: =content.empty? && inputs.original != "delete", fail: "the message needs text, blocks or attachments"}
      - if: =original != "keep"
        idempotent: true
        request:
          method: POST
          url: =inputs.response_url
          anonymous: true
          json: '=original == "delete" ? {delete_original: true} : content.merge(replace_original: true)'
      - id: updated
        if: =original != "replace" && content.present? && inputs.replaces.present?
        idempotent: true
        request:
          method: POST
          url: /chat.update
          headers: *json
          json: '={channel: inputs.channel, ts: inputs.replaces, blocks: [], attachments: []}.merge(content)'
      - id: posted
        if: =original != "replace" && content.present? && inputs.replaces.blank?
        request:
          method: POST
          url: '/chat.${inputs.only_to.present? ? "postEphemeral" : "postMessage"}'
          headers: *json
          json: '={channel: inputs.channel, thread_ts: inputs.thread, user: inputs.only_to}.compact_blank.merge(content)'
    output:
      channel: =(posted || updated)&.body&.channel || inputs.channel
      ts: =(posted || updated)&.body&.ts || posted&.body&.message_ts
    output_type: {channel: string, ts?: string}
  add_reaction:
    help: Add an emoji reaction to a message.
    example: |
      channel: C0123456789
      ts: "1798761600.000100"
      name: white_check_mark
    inputs: {channel: *channel, ts: *ts, name: {type: string, help: The emoji's name.}}
    request: {method: POST, url: /reactions.add, form: {channel: =inputs.channel, timestamp: =inputs.ts, name: =inputs.name}}
    output: *message_output
  open_modal:
    help: Open a modal, within three seconds of the interaction that gave trigger_id.
    example: |
      trigger_id: 12345.98765.abcd
      view: {type: modal, title: {type: plain_text, text: Refund}, blocks: []}
    inputs: &modal_inputs
      trigger_id: {type: string, help: From a slash command or an interaction.}
      view: &view {type: {}, help: A Block Kit view. Values in the text of a mrkdwn object are escaped., escape: *escape, escape_in: {type: mrkdwn}}
    request: {method: POST, url: /views.open, headers: *json, json: =inputs}
    response_type: &view_response {view: {id: string, hash: string}}
    output: &view_output {view_id: =response.body.view.id, hash: '=response.body.view["hash"]'}
  push_modal:
    help: Show a view on top of an open modal, within three seconds of the interaction that gave trigger_id.
    example: |
      trigger_id: 12345.98765.abcd
      view: {type: modal, title: {type: plain_text, text: Reason}, blocks: []}
    inputs: *modal_inputs
    request: {method: POST, url: /views.push, headers: *json, json: =inputs}
    response_type: *view_response
    output: *view_output
  update_modal:
    help: Replace the view of an open modal.
    example: |
      view_id: V0123456789
      view: {type: modal, title: {type: plain_text, text: Done}, blocks: []}
    inputs:
      view_id: {type: string, help: The view's id.}
      view: *view
      hash?: {type: string, help: Fails the update if the view has changed since this hash.}
    request: {method: POST, url: /views.update, headers: *json, json: =inputs}
    idempotent: true
    response_type: *view_response
    output: *view_output
  upload_file:
    help: Upload a file and share it in a channel.
    example: |
      channel: C0123456789
      name: orders.csv
      content: "id,total"
    inputs:
      channel: *channel
      name: {type: string, help: The file's name.}
      content: {type: file, help: A file or text.}
      text?: *text
      thread?: {type: string, help: The ts of the thread to share it in.}
    steps:
      # Slack discards an upload that is never completed.
      - id: upload
        idempotent: true
        request: {method: POST, url: /files.getUploadURLExternal, form: {filename: =inputs.name, length: =inputs.content.size}}
        response_type: {upload_url: string, file_id: string}
      - idempotent: true
        request: {method: POST, url: =upload.body.upload_url, anonymous: true, body: =inputs.content}
      - request:
          method: POST
          url: /files.completeUploadExternal
          form: {files: [{id: =upload.body.file_id, title: =inputs.name}], channel_id: =inputs.channel, initial_comment: =inputs.text, thread_ts: =inputs.thread}
          styles: {files: json}
    output: {id: =upload.body.file_id}
  get_user:
    help: Read a user.
    example: "user: U0123456789"
    inputs: {user: *user}
    request: {url: /users.info, query: =inputs}
    response_type: {user: user}
    output: =response.body.user
  find_user:
    help: Find a user by email address.
    example: "email: ops@example.com"
    inputs: {email: {type: string, help: The address.}}
    request: {url: /users.lookupByEmail, query: =inputs}
    response_type: {user: user}
    output: =response.body.user
  list_users:
    help: List the workspace's users.
    request: {url: /users.list, query: {limit: 200}, paging: {items: members}}
    item_type: user
    output: {users: =response.items}
  list_channels:
    help: List the channels that are not archived.
    inputs:
      types: {type: string, default: public_channel, help: "Any of public_channel, private_channel, mpim and im, with commas between them."}
    request: {url: /conversations.list, query: {types: =inputs.types, exclude_archived: true, limit: 200}, paging: {items: channels}}
    item_type: channel
    output: {channels: =response.items}
  create_channel:
    help: Create a channel.
    example: "name: incident-42"
    inputs:
      name: {type: string, help: "Lower-case letters, digits, - and _."}
      is_private: {type: boolean, default: false, help: Whether only invited users can see it.}
    request: {method: POST, url: /conversations.create, form: =inputs}
    response_type: {channel: channel}
    output: =response.body.channel
  invite:
    help: Add users to a channel.
    example: |
      channel: C0123456789
      users: [U0123456789, U0987654321]
    inputs: {channel: *channel, users: {type: [string], help: The users' ids.}}
    request: {method: POST, url: /conversations.invite, form: =inputs, styles: {users: comma}}
    output: {channel: =inputs.channel}
  get_thread:
    help: Read a message and its replies.
    example: *message_example
    inputs: {channel: *channel, ts: *ts}
    request: {url: /conversations.replies, query: =inputs, paging: {items: messages}}
    item_type: message
    output: {messages: "=response.items.uniq { |message| message.ts }"}
polls:
  new_messages:
    help: Messages that are posted in a channel, without the replies in threads.
    example: "channel: C0123456789"
    inputs: {channel: *channel}
    request: {url: /conversations.history, query: {channel: =inputs.channel, oldest: =since&.to_i, limit: 200}, paging: {items: messages}}
    item_type: message
    key: =item.ts
    sort: =item.ts
    sort_format: seconds
    version: =item.ts
