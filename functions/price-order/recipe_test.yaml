tests:
  - name: rounds the tax to cents
    event:
      price: 3.10
      quantity: 3
    expect:
      result:
        net: 9.30
        tax: 1.77
