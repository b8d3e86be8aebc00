ENV ?= sandbox
STACK ?= PROJECT_NAME-$(ENV)

.PHONY: test check run serve schemas build deploy

test: check
	tadka --env $(ENV) test

check:
	tadka --env $(ENV) check

run:
	tadka run close-books --input events/close-books.json

serve:
	tadka serve

# Editors complete connections and callees' parameters from these.
schemas:
	for kind in recipe project test; do tadka schema $$kind > .schemas/$$kind.json || exit; done

build:
	tadka --env $(ENV) build

# --stack keeps the runtime and the permissions that unfinished jobs need.
deploy: test
	tadka --env $(ENV) --stack $(STACK) build
	sam deploy --config-env $(ENV) --stack-name $(STACK) --template-file template.yaml
