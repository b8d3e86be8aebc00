description: Load yesterday's exports from S3, a child for each table, then wait and post the outcome to Slack
disabled: true # until SNOWFLAKE_KEY and SLACK_TOKEN are set
trigger:
  schedule:
    cron: "0 6 * * *"
steps:
  - foreach: [customers, orders, payments]
    as: name
    steps:
      - id: loads
        call_async: snowflake/load-table
        with:
          table: =name
          day: =trigger.scheduled_at.to_date - 1
  - id: done
    wait: [loads]
    timeout: 3h
  - id: posted
    slack.post:
      connection: chat
      channel: "#data"
      text: "*Daily load*: ${done.succeeded_count} of ${done.results.length} tables, ${done.results.sum { |load| load.result&.row_count.to_i }} rows"
  - foreach: =done.results.reject { |load| load.status == "succeeded" }
    as: load
    steps:
      - slack.reply:
          connection: chat
          channel: =posted.channel
          thread: =posted.ts
          text: "${load.input.table}: ${load.error&.message || load.status}"
  - if: =!done.all_succeeded
    then:
      - fail: Not every table was loaded
