description: A Shopify store, through the GraphQL Admin API. Ids are global, as in gid://shopify/Order/1.
connection:
  example: |
    shop: acme
    access_token: {secret: SHOPIFY_TOKEN}
  settings:
    shop: {type: string, help: The name before .myshopify.com.}
    access_token: {type: secret, help: An Admin API access token.}
    version: {type: string, default: 2026-10, help: The API version.}
  base_url: https://${settings.shop}.myshopify.com
  headers: {X-Shopify-Access-Token: =settings.access_token}
  test: {method: POST, url: &url "/admin/api/${settings.version}/graphql.json", json: {query: "{ shop { name } }"}}
errors:
  - {if: '=response.body.errors.is_a?("Array") && response.body.errors.any? { |error| error.dig("extensions", "code") == "THROTTLED" }', message: Throttled, outcome: unavailable}
  - {if: '=response.body.errors.is_a?("Array") && response.body.errors.any? { |error| error.dig("extensions", "code") == "INTERNAL_SERVER_ERROR" }', outcome: unknown}
  - {if: =response.body.errors.present?, message: '=response.body.errors.is_a?("Array") ? response.body.errors.pluck(:message).join("; ") : response.body.errors.to_s'}
  - if: =(response.body.data || {}).any? { |name, result| result.is_a?("Hash") && result.userErrors.present? }
    message: '=response.body.data.flat_map { |name, result| result.userErrors || [] }.map { |error| [error.field&.join("."), error.message].compact.join(": ") }.join("; ")'
paging: {by: cursor, in: json, parameter: variables.after, items: data.found.nodes, next: data.found.pageInfo.endCursor, more: data.found.pageInfo.hasNextPage}
types:
  node: {id: string, updatedAt: datetime, "...": any}
actions:
  query:
    help: Send a GraphQL query, which must change nothing.
    example: |
      graphql: "query($id: ID!) { order(id: $id) { name } }"
      variables: {id: gid://shopify/Order/1042}
    inputs: &graphql_inputs
      graphql: {type: string, help: The document. Data goes in variables., escape: =nil}
      variables?: {type: {}, help: The variables.}
    steps:
      - {if: '=inputs.graphql.match?(/^\s*mutation\b/)', fail: send a mutation with shopify.mutate}
      - request: &graphql_request {method: POST, url: *url, json: {query: =inputs.graphql, variables: =inputs.variables}}
        read_only: true
    output: {data: =response.body.data}
  mutate:
    help: Send a GraphQL mutation. The step fails on any userErrors that it selects.
    example: |
      graphql: "mutation($input: OrderInput!) { orderUpdate(input: $input) { userErrors { field message } } }"
      variables: {input: {id: gid://shopify/Order/1042, note: Checked}}
    inputs: *graphql_inputs
    request: *graphql_request
    output: {data: =response.body.data}
  search:
    help: List the orders, products or customers that match a search.
    example: |
      resource: orders
      query: financial_status:paid tag:${job.recipe}
      selection: name totalPriceSet { shopMoney { amount currencyCode } }
    inputs:
      resource: &resource {type: {one_of: [orders, products, customers, productVariants, draftOrders]}, help: What to list.}
      query?:
        type: string
        help: Shopify's search syntax. Values are quoted and escaped.
        quote: >-
          =value.nil? || value.is_a?("Array") || value.is_a?("Hash") ? nil : '"' + text.gsub(/[\\"]/) { |character| "\\" + character } + '"'
      selection?: &selection {type: string, help: The GraphQL fields to read besides id and updatedAt., escape: =nil}
    request:
      method: POST
      url: *url
      json:
        query: &listing "query($query: String, $after: String) { found: ${inputs.resource}(first: 100, query: $query, after: $after) { nodes { id updatedAt ${inputs.selection} } pageInfo { hasNextPage endCursor } } }"
        variables: {query: =inputs.query}
      paging: true
    read_only: true
    item_type: node
    output: {items: =response.items}
  create_customer:
    help: Create a customer.
    example: "customer: {email: buyer@example.com, tags: [wholesale]}"
    inputs:
      customer: {type: {}, help: The API's CustomerInput.}
    request:
      method: POST
      url: *url
      json:
        query: "mutation($input: CustomerInput!) { customerCreate(input: $input) { customer { id } userErrors { field message } } }"
        variables: {input: =inputs.customer}
    output: {id: =response.body.data.customerCreate.customer.id}
    output_type: {id: string}
  update_product:
    help: Change the given fields of a product.
    example: |
      id: gid://shopify/Product/108
      product: {status: ARCHIVED}
    inputs:
      id: &id {type: string, help: The global id.}
      product: {type: {}, help: The API's ProductUpdateInput.}
    request:
      method: POST
      url: *url
      json:
        query: "mutation($product: ProductUpdateInput!) { productUpdate(product: $product) { userErrors { field message } } }"
        variables: {product: "=inputs.product.merge({id: inputs.id})"}
    idempotent: true
    output: {id: =inputs.id}
  add_tags:
    help: Add tags to an order, a product or a customer.
    example: |
      id: gid://shopify/Order/1042
      tags: exported
    inputs: {id: *id, tags: {type: [string], help: The tags.}}
    request:
      method: POST
      url: *url
      json:
        query: "mutation($id: ID!, $tags: [String!]!) { tagsAdd(id: $id, tags: $tags) { userErrors { field message } } }"
        variables: =inputs
    idempotent: true
    output: {id: =inputs.id}
polls:
  changed_items:
    help: Orders, products or customers that are created or changed.
    example: |
      resource: orders
      selection: name displayFinancialStatus
    inputs: {resource: *resource, selection?: *selection}
    request:
      method: POST
      url: *url
      json:
        query: *listing
        variables: {query: "=since && \"updated_at:>'#{since}'\""}
      paging: true
    item_type: node
    key: =item.id
    sort: =item.updatedAt
