mocks:
  download:
    output:
      file: encrypted
  decrypted:
    output:
      file: zipped
  segments:
    output:
      body:
        asha@example.com: retail
  loaded:
    output:
      count: 2
  mailed:
    output: {}
  archived:
    output: {}
tests:
  - name: loads the valid rows, mails the others and archives the file
    event:
      key: outgoing/orders.zip.pgp
      name: orders.zip.pgp
    mocks:
      extracted:
        output:
          files:
            - name: orders.csv
              file: |
                Order ID,Email,Total,Placed On
                1, Asha@Example.com ,19.999,2029-12-31
                2,ben@example.com,unknown,2029-12-31
                3,cleo@example.com,5.00,2029-12-31
    expect:
      steps:
        loaded:
          input:
            rows:
              - {id: 1, email: asha@example.com, total: 20.00, segment: retail}
              - {id: 3, email: cleo@example.com, segment: null}
        workbook:
          input:
            rows:
              - {line: 3, column: total, reason: '"unknown" is not a decimal'}
        mailed:
          input:
            subject: 1 rejected rows in orders.zip.pgp
        archived:
          input:
            to: archive/2030-01-01/orders.zip.pgp
  - name: leaves a file whose signature is invalid
    event:
      key: outgoing/orders.zip.pgp
      name: orders.zip.pgp
    mocks:
      decrypted:
        error:
          message: the message is not signed
    expect:
      error:
        step: decrypted
      steps:
        loaded:
          runs: 0
        archived:
          runs: 0
