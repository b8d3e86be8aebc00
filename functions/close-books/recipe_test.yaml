tests:
  - name: adds up every invoice
    event_file: events/close-books.json
    expect:
      result:
        revenue: 60.27
      steps:
        call notify:
          runs: 0
  - name: raises an alert when an invoice fails
    event_file: events/close-books.json
    mocks:
      totals:
        - output:
            total: 5
        - error: The ledger is closed
    expect:
      error: The books are not complete
      steps:
        call notify:
          input:
            subject: 1 invoices failed, 0 timed out
