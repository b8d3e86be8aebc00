tests:
  - name: adds up the table
    expect:
      result:
        revenue: 60.17
  - name: warns of a large sum
    tables:
      invoices:
        - id: 7
          price: 600
          quantity: 2
    expect:
      logs:
        - 1200 is still to be booked
