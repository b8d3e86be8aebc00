tests:
  - name: confirms the order with its exact total
    event_file: events/order-row.json
    mocks:
      email.send: {}
    expect:
      steps:
        email.send:
          input:
            to: asha@example.com
            html: <body><p>It comes to 19.90.</p></body>
