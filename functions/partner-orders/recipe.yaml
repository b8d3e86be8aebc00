description: Load a partner's encrypted zip of orders from SFTP, mail the rejected rows, and archive the file
disabled: true
report:
  file: =trigger.name
trigger:
  sftp.new_files:
    connection: partner
    prefix: outgoing/
    pattern: "*.zip.pgp"
    since: beginning
    every: 5m
steps:
  - id: download
    sftp.get:
      connection: partner
      key: =trigger.key
      if_etag: =trigger.etag
  - id: decrypted
    pgp.decrypt:
      connection: partner_keys
      content: =download.file
      verify: true
  - id: extracted
    archive.extract:
      content: =decrypted.file
      pattern: "*.csv"
  - if: =extracted.files.size != 1
    then:
      - fail: ${trigger.name} has ${extracted.files.size} CSV files, and must have one
  - id: orders
    csv.parse:
      content: =extracted.files.first.file
      columns:
        order_id: integer
        email: string
        total: decimal
        placed_on: date
      on_error: continue
  # Only the running batches are in memory. Both steps are idempotent, so a batch can resume after a crash.
  - foreach: =orders.rows
    as: batch
    batch: 1000
    concurrency: 4
    steps:
      - id: segments
        http.request:
          connection: segments
          method: POST
          url: /lookup
          json:
            emails: =batch.map { |order| order.email.downcase }
        idempotent: true
      - id: loaded
        sql.upsert:
          connection: shop
          table: partner_orders
          key: [id]
          rows: >-
            =batch.map { |order| {
              id: order.order_id, email: order.email.downcase, total: order.total.round(2),
              placed_on: order.placed_on, segment: segments.body[order.email.downcase]
            } }
  - if: =orders.failed_count > 0
    then:
      - id: workbook
        excel.format:
          name: rejects.xlsx
          rows: =orders.failures
          columns: [line, column, reason]
      - id: mailed
        email.send:
          connection: mail
          to: =props.alert_to
          subject: ${orders.failed_count} rejected rows in ${trigger.name}
          text: The other ${orders.rows.size} rows were loaded.
          attachments: =workbook.file
  - id: archived
    sftp.move:
      connection: partner
      from: =trigger.key
      to: archive/${today}/${trigger.name}
