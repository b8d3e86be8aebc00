description: Add up every invoice, each in a job of its own
trigger:
  function:
    parameters:
      invoices:
        - id: integer
          lines:
            - price: decimal
              quantity: integer
    result:
      revenue: decimal
steps:
  - foreach: =trigger.invoices
    as: invoice
    steps:
      - id: totals
        call_async: total-invoice
        with:
          id: =invoice.id
          lines: =invoice.lines
  - id: done
    wait: [totals]
    timeout: 30m
  - if: =!done.all_succeeded
    then:
      - fail: ${done.failed_count} invoices failed, ${done.timed_out_count} timed out
  - return:
      revenue: =done.results.sum { |call| call.result.total }
