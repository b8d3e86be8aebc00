description: One Gmail mailbox. A service account needs domain-wide delegation and a subject.
connection:
  example: "service_account: {secret: GOOGLE_KEY_FILE}"
  settings:
    service_account: {type: secret, help: The JSON key file of a service account.}
    subject?: {type: string, help: "The user to act as, with domain-wide delegation."}
  base_url: https://gmail.googleapis.com
  oauth2:
    token_url: https://oauth2.googleapis.com/token
    authorize_url: https://accounts.google.com/o/oauth2/v2/auth?access_type=offline&prompt=consent
    scopes: ["https://www.googleapis.com/auth/gmail.modify"]
    jwt: {private_key: =settings.service_account, subject: =settings.subject}
  test: {url: /gmail/v1/users/me/profile}
errors:
  - if: =response.status == 403 && response.body.dig("error", "errors", 0, "reason").in?(["rateLimitExceeded", "userRateLimitExceeded"])
    message: =response.body.error.message
    outcome: unavailable
  - message: =response.body.error.message
paging: {by: cursor, items: messages, next: nextPageToken, parameter: pageToken}
types:
  message_reference: {id: string, threadId: string}
  attachment: {id: string, name: string, content_type: string, size: integer}
actions:
  send:
    help: Send an email from the mailbox.
    example: |
      to: sales@example.com
      subject: The load has finished
      html: <p>Job ${job.id}</p>
    inputs:
      to: {type: [string], help: Addresses in ASCII.}
      from?: {type: string, help: "An alias of the mailbox, in ASCII. Unless set, its own address."}
      cc?: {type: [string], help: Addresses in ASCII.}
      bcc?: {type: [string], help: Addresses in ASCII.}
      subject: {type: string, help: The subject.}
      text?: {type: string, help: The body as plain text.}
      html?: {type: string, help: The body as HTML. Values are escaped., escape: '=[value].flatten.map { |part| html("#{part}").to_s }.join'}
      attachments?: {type: [file], help: Files to attach.}
      thread?: {type: string, help: The id of the thread to add it to.}
      in_reply_to?: {type: string, help: "The message_id of the email that it answers, which a thread needs."}
    steps:
      - id: fields
        value: '={"From" => inputs.from, "To" => inputs.to, "Cc" => inputs.cc, "Bcc" => inputs.bcc, "In-Reply-To" => inputs.in_reply_to, "References" => inputs.in_reply_to}.compact.transform_values { |field| [field].flatten }'
      - if: =fields.values.flatten.any? { |field| !field.match?(/\A[ -~]+\z/) }
        fail: an address or in_reply_to is empty, or has a line break or a character outside ASCII
      - id: bodies
        value: >-
          ={"plain" => inputs.text || (inputs.html ? nil : ""), "html" => inputs.html}.compact.map { |subtype, content|
          ["Content-Type: text/#{subtype}; charset=utf-8", content] }
      - id: attached
        value: >-
          =(inputs.attachments || []).map { |file| ["Content-Type: #{file.content_type.to_s.squish.presence || "application/octet-stream"}\r\n" +
          "Content-Disposition: attachment; filename*=UTF-8''#{(file.name.presence || "attachment").encode_url}", file] }
      - id: parts
        value: >-
          =(bodies + attached).map { |header, content|
          "#{header}\r\nContent-Transfer-Encoding: base64\r\n\r\n#{content.encode_base64.scan(/.{1,76}/).join("\r\n")}\r\n" }
      # The boundaries have a _, which base64 lacks.
      - id: mime
        value: >-
          =fields.map { |name, items| "#{name}: #{items.join(",\r\n ")}\r\n" }.join +
          "Subject: #{inputs.subject.chars.each_slice(10).map { |word| "=?UTF-8?B?#{word.join.encode_base64}?=" }.join("\r\n ")}\r\n" +
          "MIME-Version: 1.0\r\nContent-Type: multipart/mixed; boundary=mixed_part\r\n\r\n" +
          "--mixed_part\r\nContent-Type: multipart/alternative; boundary=body_part\r\n\r\n" +
          parts.first(bodies.length).map { |part| "--body_part\r\n" + part }.join + "--body_part--\r\n" +
          parts.drop(bodies.length).map { |part| "--mixed_part\r\n" + part }.join + "--mixed_part--\r\n"
      - request:
          method: POST
          url: /gmail/v1/users/me/messages/send
          json: {raw: =mime.encode_urlsafe_base64, threadId: =inputs.thread}
        response_type: message_reference
    output: {id: =response.body.id, thread: =response.body.threadId}
  search_messages:
    help: List the ids of the messages that match a query.
    example: "query: is:unread subject:${job.recipe}"
    inputs:
      query:
        type: string
        help: Gmail's search syntax. Values are quoted, and cannot be blank or contain a double quote.
        # Gmail reads a written date in Pacific time, so dates and times are written in seconds.
        quote: >-
          =value.is_a?("Date") || value.is_a?("Time") ? value.to_time.to_i :
          value.blank? || value.is_a?("Array") || value.is_a?("Hash") || text.match?(/["“”]/) ? nil : '"' + text + '"'
    request: {url: /gmail/v1/users/me/messages, query: {q: =inputs.query, maxResults: 500}, paging: true}
    item_type: message_reference
    output: {messages: =response.items}
  get_message:
    help: Read a message, with the ids of its attachments.
    example: "id: 18d2f0a1c9"
    inputs: &id_inputs
      id: {type: string, help: The message's id.}
    steps:
      - request: {url: "/gmail/v1/users/me/messages/${inputs.id}"}
      - {id: fields, value: '=response.body.payload.headers.map { |field| [field.name.downcase, field.value] }.to_h'}
      - id: parts
        value: '=10.times.reduce([response.body.payload]) { |found, depth| found.flat_map { |part| part.parts || [part] } }'
      - id: bodies
        value: >-
          =parts.select { |part| part.filename.blank? && part.mimeType.in?(["text/plain", "text/html"]) && part.body.data }.group_by(&:mimeType).transform_values { |group|
          group.map { |part| part.body.data.decode_urlsafe_base64.as_utf8 }.join("\n") }
    output:
      id: =response.body.id
      thread: =response.body.threadId
      labels: =response.body.labelIds || []
      message_id: =fields["message-id"]
      from: =fields["from"]
      to: =fields["to"]
      subject: =fields["subject"]
      text: =bodies["text/plain"]
      html: =bodies["text/html"]
      attachments: '=parts.select { |part| part.body.attachmentId }.map { |part| {id: part.body.attachmentId, name: part.filename, content_type: part.mimeType, size: part.body["size"]} }'
    output_type: {id: string, thread: string, labels: [string], message_id?: string, from?: string, to?: string, subject?: string, text?: string, html?: string, attachments: [attachment]}
  get_attachment:
    help: Read an attachment's bytes, which any input that takes a file accepts.
    example: |
      id: 18d2f0a1c9
      attachment: ANGjdJ8w
    inputs:
      <<: *id_inputs
      attachment: {type: string, help: The attachment's id.}
    request: {url: "/gmail/v1/users/me/messages/${inputs.id}/attachments/${inputs.attachment}"}
    response_type: {data: string}
    output: {content: =response.body.data.decode_urlsafe_base64}
  label_message:
    help: Add and remove labels. Removing UNREAD marks a message as read, and removing INBOX archives it.
    example: |
      id: 18d2f0a1c9
      remove: UNREAD
    inputs:
      <<: *id_inputs
      add?: {type: [string], help: Label ids.}
      remove?: {type: [string], help: Label ids.}
    request:
      method: POST
      url: /gmail/v1/users/me/messages/${inputs.id}/modify
      json: {addLabelIds: =inputs.add, removeLabelIds: =inputs.remove}
    idempotent: true
    response_type: {labelIds?: [string]}
    output: {labels: "=response.body.labelIds || []"}
polls:
  new_messages:
    help: Messages that arrive. It sends a request for each recent message, so start it from now or a recent time.
    inputs:
      query: {type: string, default: "in:inbox", help: Gmail's search syntax.}
    steps:
      - request:
          url: /gmail/v1/users/me/messages
          query: {q: '(${inputs.query})${since && " after:#{since.to_i}"}', maxResults: 500}
          paging: true
      - id: messages
        foreach: =response.items
        request:
          url: /gmail/v1/users/me/messages/${item.id}
          query: {format: metadata, metadataHeaders: [From, To, Subject]}
          allow_status: [404]
    items: >-
      =messages.select { |found| found.status == 200 }.map(&:body).map { |message|
      {id: message.id, thread: message.threadId, snippet: message.snippet, received_at: (message.internalDate.to_i / 1000).to_time}.merge(
      (message.payload.headers || []).map { |field| [field.name.downcase, field.value] }.to_h.slice("from", "to", "subject")) }
    item_type: {id: string, thread: string, snippet: string, received_at: datetime, from?: string, to?: string, subject?: string}
    key: =item.id
    sort: =item.received_at
    version: =item.id
