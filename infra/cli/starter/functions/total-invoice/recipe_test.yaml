tests:
  - name: adds up the lines exactly
    event:
      id: 1
      lines:
        - price: 0.10
          quantity: 1
        - price: 0.20
          quantity: 3
    expect:
      result:
        total: 0.70
  - name: fails for an invoice with no lines
    event:
      id: 2
      lines: []
    expect:
      error: Invoice 2 has no lines
