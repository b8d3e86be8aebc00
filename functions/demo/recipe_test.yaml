tests:
  - name: prices every order and reserves what is in stock
    event_file: events/demo.json
    expect:
      result:
        total: 2553.37
        reserved: 2
        failed: 1
        results:
          - cumin-3
          - mustard-seed-12
          - Only 100 of saffron are in stock
  - name: reserves nothing if an order cannot be priced
    event_file: events/demo.json
    mocks:
      price:
        error: No price list
    expect:
      error: No price list
      steps:
        reserve:
          runs: 0
