description: Route messages to tables, and at the first failure halt and keep what was done
trigger:
  function:
    parameters:
      messages: [any]
steps:
  - try:
      - id: board
        route: =trigger.messages
        on_error: stop
        rules:
          - name: New York accounts
            when: =message.type == "Account" && message.city == "New York"
            schema:
              id: integer
              name: string
              city: string
            steps:
              - sql.upsert:
                  connection: shop
                  table: accounts
                  key: [id]
                  row:
                    id: =message.id
                    name: =message.name
                    city: =message.city
          - name: named contacts
            when: =message.type == "Contact" && message.first_name.present?
            steps:
              - sql.upsert:
                  connection: shop
                  table: contacts
                  key: [id]
                  row:
                    id: =message.id
                    first_name: =message.first_name
                    phone: =message.phone
    catch:
      - log: ${board.results.pluck("status").join(", ")}
      - fail: =error.message
