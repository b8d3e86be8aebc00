tests:
  - name: writes to operations unless told otherwise, and escapes each line
    event:
      subject: Stock is low
      lines:
        - Nuts < 5
    mocks:
      email.send: {}
    expect:
      steps:
        email.send:
          input:
            to: ops@example.com
            html: <body><p>Nuts &lt; 5</p></body>
  - name: tries again when the server is busy
    event:
      to: asha@example.com
      subject: Hello
      lines: []
    mocks:
      email.send:
        - error:
            status: 451
        - {}
    expect:
      steps:
        email.send:
          runs: 2
          input:
            to: asha@example.com
