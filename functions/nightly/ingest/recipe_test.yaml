tests:
  - name: writes what it read to the table of the same name
    event:
      table: customers
    mocks:
      source:
        output:
          rows:
            - id: 1
              name: Asha
      copied:
        output:
          count: 1
    expect:
      result:
        row_count: 1
      steps:
        copied:
          input:
            table: customers
            rows:
              - name: Asha
