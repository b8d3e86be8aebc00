description: Ingest each table in a job of its own, keep its status and row count, then transform and sync
disabled: true # until SHOP_URL, WAREHOUSE_URL and the mail server are set
on_failure: email/report-failure
trigger:
  schedule:
    cron: "0 2 * * *"
steps:
  - foreach: [customers, orders]
    as: name
    steps:
      - id: ingests
        call_async: nightly/ingest
        with:
          table: =name
  - id: done
    wait: [ingests]
    timeout: 2h
  - foreach: =done.results
    as: ingest
    steps:
      - table.upsert:
          table: loads
          rows:
            name: =ingest.input.table
            status: =ingest.status
            row_count: =ingest.result&.row_count
            error: =ingest.error&.message
            at: =now
  - if: =!done.all_succeeded
    then:
      - fail: Not every table was ingested; see tadka tables search loads
  - id: synced
    call: nightly/sync-totals
  - return:
      synced: =synced.row_count
