tests:
  - name: adds up every invoice
    event_file: events/close-books.json
    expect:
      result:
        revenue: 60.27
  - name: fails if an invoice does
    event_file: events/close-books.json
    mocks:
      totals:
        - output:
            total: 5
        - error: The ledger is closed
    expect:
      error: 1 invoices failed
