now: 2030-01-02T06:00:00Z
mocks:
  posted:
    output:
      channel: C1
      ts: "1.5"
  slack.reply: {}
tests:
  - name: posts once every table has loaded
    mocks:
      snowflake.load:
        output:
          rows_loaded: 100
    expect:
      steps:
        loads:
          input:
            day: 2030-01-01
        posted:
          input:
            text: "*Daily load*: 3 of 3 tables, 300 rows"
        slack.reply:
          runs: 0
  - name: names a failed table in the thread
    mocks:
      loads:
        - output:
            row_count: 59
        - error: Row 7 is not a date
        - output:
            row_count: 41
    expect:
      error: Not every table was loaded
      steps:
        posted:
          input:
            text: "*Daily load*: 2 of 3 tables, 100 rows"
        slack.reply:
          inputs:
            - thread: "1.5"
              text: "orders: Row 7 is not a date"
