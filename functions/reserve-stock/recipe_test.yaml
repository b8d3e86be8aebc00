tests:
  - name: reserves the last of the stock
    event:
      sku: cumin
      quantity: 100
    expect:
      result:
        reservation: cumin-100
  - name: fails for more than there is
    event:
      sku: cumin
      quantity: 101
    expect:
      error: Only 100 of cumin are in stock
