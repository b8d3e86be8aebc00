description: Route messages to tables, and go on past one that fails
trigger:
  function:
    parameters:
      messages: [any]
steps:
  - id: board
    route: =trigger.messages
    on_error: continue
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
  - return:
      statuses: =board.results.pluck("status")
