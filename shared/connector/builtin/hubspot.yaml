description: HubSpot's CRM objects. Every property is read as text.
connection:
  example: "token: {secret: HUBSPOT_TOKEN}"
  settings:
    token: {type: secret, help: A private app's access token.}
  base_url: https://api.hubapi.com
  bearer: =settings.token
  oauth2: {token_url: "https://api.hubapi.com/oauth/v1/token", authorize_url: "https://app.hubspot.com/oauth/authorize", client_auth: body}
  test: {url: /account-info/v3/details}
errors:
  - {if: =response.status == 207, message: 'some records failed, and the others are saved: ${response.body.errors.pluck(:message).join("; ")}', outcome: failed}
  - message: =response.body.message
paging: {by: cursor, in: json, parameter: after, items: results, next: paging.next.after}
types:
  record: {id: string, properties: {}, createdAt: datetime, updatedAt: datetime, "...": any}
  condition: {propertyName: string, operator: string, value?: any, values?: [any], highValue?: any}
actions:
  create_record:
    help: Create a contact, a company, a deal, a ticket or another object.
    example: |
      object: contacts
      properties: {email: lead@example.com}
    inputs:
      object: &object {type: string, help: "The object type, such as contacts, companies, deals or tickets."}
      properties: &properties {type: {}, help: Values by internal name. Empty text clears one.}
    request: {method: POST, url: "/crm/v3/objects/${inputs.object}", json: {properties: =inputs.properties}}
    <<: &result {response_type: record, output: =response.body}
  update_record:
    help: Change the given properties of a record.
    example: |
      object: deals
      id: "512"
      properties: {dealstage: closedwon}
    inputs:
      object: *object
      id: &id {type: string, help: The record's id.}
      properties: *properties
    request: {method: PATCH, url: &record_url "/crm/v3/objects/${inputs.object}/${inputs.id}", json: {properties: =inputs.properties}}
    idempotent: true
    <<: *result
  upsert_records:
    help: Create or update records by a unique property, 100 in each request.
    example: |
      object: contacts
      key: email
      records: [{email: lead@example.com, lifecyclestage: lead}]
    inputs:
      object: *object
      key: {type: string, help: The unique property.}
      records: {type: [{}], help: The properties of each record.}
    steps:
      - if: =inputs.records.any? { |record| record[inputs.key].blank? }
        fail: records[${inputs.records.find_index { |record| record[inputs.key].blank? }}] has no ${inputs.key}
      - id: batches
        foreach: =inputs.records.each_slice(100).to_a
        idempotent: true
        request:
          method: POST
          url: /crm/v3/objects/${inputs.object}/batch/upsert
          json: {inputs: "=item.map { |record| {idProperty: inputs.key, id: record[inputs.key].to_s, properties: record} }"}
        response_type: {results: [record]}
    output: {records: "=batches.flat_map { |batch| batch.body.results }"}
    output_type: {records: [record]}
  get_record:
    help: Read a record.
    example: &record_example |
      object: deals
      id: "512"
    inputs:
      object: *object
      id: *id
      properties?: &names {type: [string], help: "The properties to read. Unless set, HubSpot's few defaults."}
    request: {url: *record_url, query: {properties: =inputs.properties}, styles: comma}
    <<: *result
  archive_record:
    help: Move a record to the recycle bin.
    example: *record_example
    inputs: {object: *object, id: *id}
    request: {method: DELETE, url: *record_url}
    output: {id: =inputs.id}
  search_records:
    help: List the records that meet every condition. The step fails if there are more than HubSpot's limit of 10,000.
    example: |
      object: contacts
      where: [{propertyName: email, operator: EQ, value: lead@example.com}]
    inputs:
      object: *object
      where: {type: [condition], help: The filters of HubSpot's search API.}
      properties?: *names
    request:
      method: POST
      url: &search_url /crm/v3/objects/${inputs.object}/search
      json: {filterGroups: [{filters: =inputs.where}], properties: =inputs.properties, limit: 200}
      paging: {total: total}
    read_only: true
    item_type: record
    output: {records: =response.items}
  associate:
    help: Link two records with the default association.
    example: |
      object: deals
      id: "512"
      to_object: contacts
      to_id: "77"
    inputs: {object: *object, id: *id, to_object: *object, to_id: *id}
    request: {method: PUT, url: "/crm/v4/objects/${inputs.object}/${inputs.id}/associations/default/${inputs.to_object}/${inputs.to_id}"}
    output: {}
polls:
  changed_records:
    help: Records that are created or changed.
    example: "object: deals"
    inputs: {object: *object, properties?: *names}
    steps:
      - id: first_page
        request:
          method: POST
          url: *search_url
          json: &changes
            filterGroups:
              - filters:
                  - propertyName: '=inputs.object.in?(["contacts", "contact", "0-1"]) ? "lastmodifieddate" : "hs_lastmodifieddate"'
                    operator: GT
                    value: ${since.to_i * 1000}
                  - {propertyName: hs_object_id, operator: GT, value: "0"}
            sorts: [{propertyName: hs_object_id, direction: ASCENDING}]
            properties: =inputs.properties
            limit: 200
        response_type: {results: [record], paging?: {}}
      # HubSpot's own cursor ends at 10,000 records, so each page is a search that starts after the last id.
      - id: all_pages
        if: =first_page.body.dig("paging", "next").present?
        request: {method: POST, url: *search_url, json: *changes, paging: {parameter: filterGroups.0.filters.1.value, next: results.-1.id}}
        item_type: record
    items: "=all_pages.nil? ? first_page.body.results : all_pages.items"
    item_type: record
    key: =item.id
    sort: =item.updatedAt
