description: Google Drive, with shared drives.
connection:
  example: "service_account: {secret: GOOGLE_KEY_FILE}"
  settings:
    service_account: {type: secret, help: The JSON key file of a service account.}
    subject?: {type: string, help: "The user to act as, with domain-wide delegation."}
  base_url: https://www.googleapis.com
  oauth2:
    token_url: https://oauth2.googleapis.com/token
    authorize_url: https://accounts.google.com/o/oauth2/v2/auth?access_type=offline&prompt=consent
    scopes: ["https://www.googleapis.com/auth/drive"]
    jwt: {private_key: =settings.service_account, subject: =settings.subject}
  test: {url: /drive/v3/about, query: {fields: user}}
errors:
  - if: =response.status == 403 && response.body.dig("error", "errors", 0, "reason").in?(["rateLimitExceeded", "userRateLimitExceeded"])
    message: =response.body.error.message
    outcome: unavailable
  - {if: =response.body.incompleteSearch == true, message: "the search is incomplete; limit the query to a folder", outcome: failed}
  - message: =response.body.error.message
paging: {by: cursor, items: files, next: nextPageToken, parameter: pageToken}
types:
  drive_file: {id: string, name: string, mimeType: string, parents?: [string], size?: string, version?: string, webViewLink?: string, createdTime: datetime, modifiedTime: datetime}
actions:
  get_file:
    help: Read a file's metadata.
    example: &id_example "id: 1ZdR3L3qP4Bk"
    inputs: &id_inputs
      id: {type: string, help: The file's id.}
    request:
      url: /drive/v3/files/${inputs.id}
      query: &file_query {supportsAllDrives: true, fields: "id,name,mimeType,parents,size,version,webViewLink,createdTime,modifiedTime"}
    response_type: drive_file
    output: =response.body
  search_files:
    help: List the files that match a query.
    example: "query: name contains ${job.recipe}"
    inputs:
      query:
        type: string
        help: Drive's query language. Values are quoted and escaped.
        quote: >-
          =value.nil? || value.is_a?("Array") || value.is_a?("Hash") ? nil : value.in?([true, false]) ? text :
          "'" + (value.is_a?("Date") ? value.to_time.to_s : text).gsub(/[\\']/) { |character| "\\" + character } + "'"
      include_trashed: {type: boolean, default: false, help: Also list the files in the trash.}
    request:
      url: /drive/v3/files
      query:
        <<: &list_query
          corpora: allDrives
          supportsAllDrives: true
          includeItemsFromAllDrives: true
          pageSize: 1000
          fields: nextPageToken,incompleteSearch,files(id,name,mimeType,parents,size,version,webViewLink,createdTime,modifiedTime)
        q: '(${inputs.query})${inputs.include_trashed ? "" : " and trashed = false"}'
      paging: true
    item_type: drive_file
    output: {files: =response.items}
  download:
    help: Download a file's content. A Google document needs export_as.
    example: *id_example
    inputs:
      <<: *id_inputs
      export_as?: {type: string, help: "The media type to convert a Google document to, such as application/pdf or text/csv."}
    steps:
      - id: metadata
        request: {url: "/drive/v3/files/${inputs.id}", query: {supportsAllDrives: true, fields: name}}
      - if: =inputs.export_as.nil?
        request: {url: "/drive/v3/files/${inputs.id}", query: {alt: media, supportsAllDrives: true}, response: file, file_name: =metadata.body.name}
      - if: =!inputs.export_as.nil?
        request: {url: "/drive/v3/files/${inputs.id}/export", query: {mimeType: =inputs.export_as}, response: file, file_name: =metadata.body.name}
    output: {file: =response.body}
  upload:
    help: Create a file. Drive allows several files of one name in a folder.
    example: |
      name: orders.csv
      folder: 0AK7xQm2
      content: "id,total"
    inputs:
      name: {type: string, help: The file's name.}
      folder?: &folder {type: string, help: The id of the folder or shared drive.}
      content: {type: file, help: A file or text.}
    steps:
      # An upload session creates nothing until it has the content.
      - idempotent: true
        request:
          method: POST
          url: /upload/drive/v3/files
          query: {<<: *file_query, uploadType: resumable}
          json: &metadata {name: =inputs.name, parents: "=inputs.folder.nil? ? skip : [inputs.folder]"}
      - idempotent: false
        request: {method: PUT, url: =response.headers.location, body: =inputs.content}
        response_type: drive_file
    output: =response.body
  create_folder:
    help: Create a folder.
    example: "name: Invoices"
    inputs:
      name: {type: string, help: The new folder's name.}
      folder?: *folder
    request:
      method: POST
      url: /drive/v3/files
      query: *file_query
      json: {<<: *metadata, mimeType: application/vnd.google-apps.folder}
    response_type: drive_file
    output: =response.body
  copy_file:
    help: Copy a file.
    example: |
      id: 1ZdR3L3qP4Bk
      name: Contract for Acme
    inputs:
      <<: *id_inputs
      name?: {type: string, help: The copy's name.}
      folder?: *folder
    request: {method: POST, url: "/drive/v3/files/${inputs.id}/copy", query: *file_query, json: *metadata}
    response_type: drive_file
    output: =response.body
  update_file:
    help: Rename a file, move it to another folder, or move it to the trash.
    example: |
      id: 1ZdR3L3qP4Bk
      folder: 0AK7xQm2
    inputs:
      <<: *id_inputs
      name?: {type: string, help: A new name.}
      folder?: *folder
      trashed?: {type: boolean, help: Whether the file is in the trash.}
    steps:
      - id: current
        if: =!inputs.folder.nil?
        request: {url: "/drive/v3/files/${inputs.id}", query: *file_query}
      - idempotent: true
        request:
          method: PATCH
          url: /drive/v3/files/${inputs.id}
          query: {<<: *file_query, addParents: =inputs.folder, removeParents: "=current&.body&.parents&.without(inputs.folder)"}
          styles: comma
          json: {name: =inputs.name, trashed: =inputs.trashed}
        response_type: drive_file
    output: =response.body
  delete_file:
    help: Delete a file, or a folder and its contents, permanently. update_file moves one to the trash instead.
    example: *id_example
    inputs: *id_inputs
    request: {method: DELETE, url: "/drive/v3/files/${inputs.id}", query: {supportsAllDrives: true}}
    output: {id: =inputs.id}
  share_file:
    help: Give a user or a group access to a file.
    example: |
      id: 1ZdR3L3qP4Bk
      email: finance@example.com
    inputs:
      <<: *id_inputs
      email: {type: string, help: The address of the user or group.}
      grantee: {type: {one_of: [user, group]}, default: user, help: What the address belongs to.}
      role: {type: {one_of: [reader, commenter, writer]}, default: reader, help: What they may do.}
      notify: {type: boolean, default: true, help: Whether Drive sends them an email.}
    request:
      method: POST
      url: /drive/v3/files/${inputs.id}/permissions
      query: {supportsAllDrives: true, sendNotificationEmail: =inputs.notify}
      json: {type: =inputs.grantee, role: =inputs.role, emailAddress: =inputs.email}
    response_type: {id: string}
    output: {permission_id: =response.body.id}
polls:
  changed_files:
    help: Files that are created or modified in a folder. An older file that is moved into it is not seen.
    example: "folder: 0AK7xQm2"
    inputs: {folder: *folder}
    steps:
      - {if: '=!inputs.folder.match?(/\A[\w-]+\z/)', fail: "folder must be a folder's id, not ${inputs.folder}"}
      - request:
          url: /drive/v3/files
          query:
            <<: *list_query
            q: >-
              '${inputs.folder}' in parents and trashed = false${since && " and (modifiedTime > '#{since}' or createdTime > '#{since}')"}
          paging: true
        item_type: drive_file
    key: =item.id
    sort: =[item.createdTime, item.modifiedTime].max
    version: =item.modifiedTime
