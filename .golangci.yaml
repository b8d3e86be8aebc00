version: "2"
run:
  timeout: 15m
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, intrange, misspell, nolintlint, unconvert, usestdlibvars, wastedassign]
  settings:
    # Imports follow the order of docs/architecture.md. Each rule denies a package
    # the whole module, and then allows some of the packages before it.
    depguard:
      rules:
        text:
          files: ["**/shared/text/**", "!$test"]
          list-mode: lax
          deny: &module [{pkg: github.com/tadka/tadka}]
        value:
          files: ["**/shared/value/**", "!$test"]
          list-mode: lax
          deny: *module
        httpcontent:
          files: ["**/shared/httpcontent/**", "!$test"]
          list-mode: lax
          deny: *module
        store:
          files: ["**/shared/store/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [
            &store github.com/tadka/tadka/shared/store,
          ]
        formula:
          files: ["**/shared/formula/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [
            &text github.com/tadka/tadka/shared/text,
            &value github.com/tadka/tadka/shared/value,
          ]
        cron:
          files: ["**/shared/cron/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [*value]
        action:
          files: ["**/shared/action/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [*value]
        secret:
          files: ["**/shared/secret/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [
            *text, *store,
            &action github.com/tadka/tadka/shared/action,
          ]
        connector:
          files: ["**/shared/connector/**", "!**/webtest/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [
            *text, *value, *action,
            &httpcontent github.com/tadka/tadka/shared/httpcontent,
            &formula github.com/tadka/tadka/shared/formula,
            &secret github.com/tadka/tadka/shared/secret,
            &connector github.com/tadka/tadka/shared/connector,
            &testenv github.com/tadka/tadka/shared/testenv,
          ]
        source:
          files: ["**/shared/source/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [*text, *value]
        plan:
          files: ["**/shared/plan/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [
            *text, *value, *formula, *action,
            &cron github.com/tadka/tadka/shared/cron,
          ]
        recipe:
          files: ["**/shared/recipe/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [
            *text, *value, *formula, *cron, *action,
            &source github.com/tadka/tadka/shared/source,
            &plan github.com/tadka/tadka/shared/plan,
            &recipe github.com/tadka/tadka/shared/recipe$,
            &rest github.com/tadka/tadka/shared/connector/rest,
            github.com/tadka/tadka/shared/connector/builtin,
          ]
        job:
          files: ["**/shared/job/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [*value, *store, *action, *plan]
        journal:
          files: ["**/shared/journal/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [
            *store, *action, *plan,
            &job github.com/tadka/tadka/shared/job,
          ]
        interpreter:
          files: ["**/shared/interpreter/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [
            *text, *value, *formula, *action, *plan, *job,
            &journal github.com/tadka/tadka/shared/journal,
          ]
        table:
          files: ["**/shared/table/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [*text, *value, *store, *action, *connector, *plan]
        engine:
          files: ["**/shared/engine/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [
            *value, *store, *action, *plan, *job, *journal,
            &interpreter github.com/tadka/tadka/shared/interpreter,
            &table github.com/tadka/tadka/shared/table,
          ]
        history:
          files: ["**/shared/history/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [
            *value, *plan, *job, *journal, *interpreter,
            &engine github.com/tadka/tadka/shared/engine,
          ]
        trigger:
          files: ["**/shared/trigger/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [*value, *store, *formula, *action, *plan, *recipe, *job, *interpreter, *table, *engine]
        ops:
          files: ["**/shared/ops/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [
            *text, *value, *store, *formula, *action, *source, *plan, *recipe, *job, *interpreter, *table, *engine,
            &history github.com/tadka/tadka/shared/history,
            &trigger github.com/tadka/tadka/shared/trigger,
          ]
        recipetest:
          files: ["**/shared/recipetest/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [*text, *value, *store, *formula, *action, *source, *plan, *recipe, *job, *interpreter, *table, *engine, *history, *trigger]
        docs:
          files: ["**/docs/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [*value, *action]
        sqlite:
          files: ["**/infra/sqlite/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [*store]
        local:
          files: ["**/infra/local/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [
            *store, *action, *connector, *job, *engine, *table,
            &sqlite github.com/tadka/tadka/infra/sqlite,
          ]
        codepool:
          files: ["**/infra/codepool/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [*action, *connector]
        aws:
          files: ["**/infra/aws/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [
            &codepool github.com/tadka/tadka/infra/codepool,
            *store, *action, *secret, *plan, *recipe, *job, *engine, *trigger,
            &aws github.com/tadka/tadka/infra/aws,
            &gateway github.com/tadka/tadka/infra/gateway,
            github.com/tadka/tadka/infra/host/core,
          ]
        sam:
          files: ["**/infra/sam/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [
            *value, *action, *connector, *plan, *recipe, *job, *engine, *aws,
            &host github.com/tadka/tadka/infra/host,
          ]
        gateway:
          files: ["**/infra/gateway/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [*text, *value, *httpcontent, *store, *action, *plan, *job, *interpreter, *engine, *trigger, *gateway]
        host:
          files: ["**/infra/host/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [*store, *action, *secret, *connector, *source, *plan, *recipe, *table, *engine, *host]
        console:
          files: ["**/infra/console/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [
            *text, *value, *action, *plan, *job, *interpreter, *engine, *trigger, *testenv, *gateway,
            &ops github.com/tadka/tadka/shared/ops,
            *recipe,
          ]
        hostedconsole:
          files: ["**/infra/hostedconsole/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [
            *recipe, *ops, *aws, *host,
            github.com/tadka/tadka/infra/console,
            github.com/tadka/tadka/infra/workspace,
          ]
        workato:
          files: ["**/infra/workato/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [*text, *value, *formula, *action, *source, *plan, *recipe, github.com/tadka/tadka/shared/recipetest]
        openapi:
          files: ["**/infra/openapi/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [*text, *value, *httpcontent, *formula, *action, *rest, *source, *recipe]
        authorize:
          files: ["**/infra/authorize/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [*value, *action, *secret, *connector, *plan]
        workspace:
          files: ["**/infra/workspace/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [
            *action, *plan, *job, *value, *secret, *source, *recipe, *table, *engine, *ops, *aws, *host, *connector, *codepool,
            &recipetest github.com/tadka/tadka/shared/recipetest,
            &local github.com/tadka/tadka/infra/local,
          ]
        server:
          files: ["**/infra/server/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [
            *recipe, *job, *engine, *trigger, *ops, *local, *gateway,
            &console github.com/tadka/tadka/infra/console,
            &workspace github.com/tadka/tadka/infra/workspace,
          ]
        mcp:
          files: ["**/infra/mcp/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [
            *value, *source, *job, *ops, *local, *host, *workspace,
            &docs github.com/tadka/tadka/docs,
          ]
        cli:
          files: ["**/infra/cli/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [
            *table, *text, *value, *formula, *cron, *action, *secret, *source, *plan, *recipe, *job, *trigger, *ops, *local, *aws, *host, *workspace,
            &sam github.com/tadka/tadka/infra/sam,
            &workato github.com/tadka/tadka/infra/workato,
            github.com/tadka/tadka/infra/openapi,
            github.com/tadka/tadka/infra/authorize,
            &server github.com/tadka/tadka/infra/server,
            &mcp github.com/tadka/tadka/infra/mcp,
            github.com/tadka/tadka/infra/gateway/openapi,
            github.com/tadka/tadka/shared/recipe/graph,
            github.com/tadka/tadka/shared/recipe/schema,
          ]
        cmd:
          files: ["**/infra/cmd/**", "!$test"]
          list-mode: lax
          deny: *module
          allow: [
            *aws, *host,
            github.com/tadka/tadka/shared/connector/sql/oracle,
            &cli github.com/tadka/tadka/infra/cli,
          ]
        # A new package must be added to the order before it imports any other.
        unlisted:
          files:
            - "!$test"
            - "!**/shared/{text,value,httpcontent,store,formula,cron,action,secret,connector,source,plan,recipe,job,journal,interpreter,table,engine,history,trigger,ops,recipetest}/**"
            - "!**/infra/{sqlite,local,codepool,aws,sam,gateway,host,console,hostedconsole,workato,openapi,authorize,workspace,server,mcp,cli,cmd}/**"
            - "!**/{docs,localstack}/**"
          list-mode: lax
          deny: *module
  exclusions:
    # Errors from Close, and from printing, have nowhere useful to go.
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
