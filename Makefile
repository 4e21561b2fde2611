# Every target installs what it needs into .venv/ and .tools/. `make help` lists them.
PYTHON ?= python3
UV := .tools/uv/bin/uv
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest --numprocesses=auto --maxprocesses=4
# The version that Lambda runs. uv looks for it on PATH, and downloads it otherwise.
LAMBDA_PYTHON ?= $(firstword $(wildcard $(or $(PYENV_ROOT),$(HOME)/.pyenv)/versions/3.13.*/bin/python3) 3.13)
STACK ?= toolbay
export SAM_CLI_TELEMETRY ?= 0
export UV_PROJECT_ENVIRONMENT := $(VENV)

.PHONY: help install run test test-interop test-stack lint openapi bench upload-model layer

help:
	@sed -n 's/^\([a-z-]*\):.*## /make \1\t/p' Makefile | expand -t 20

install: $(UV) ## leave the command at .venv/bin/toolbay
	$(UV) sync --quiet --locked --inexact --extra semantic --python $(PYTHON)

run: install ## start the gateway with a small demo; PORT=9000 moves it
	$(BIN)/python examples/demo/run.py $(if $(PORT),--port $(PORT))

test: install .tools/ministack.ok ## the tests that need only Python
	$(PYTEST) -m "not interop and not stack"

test-interop: install .tools/ministack.ok .tools/servers.ok .tools/old-sdk.ok .tools/frameworks.ok .tools/npm.ok ## others' clients and servers; needs Node 24, Chromium and Gitea
	$(PYTEST) -m interop

test-stack: install .tools/lambda.ok .tools/sam.ok ## build with SAM and deploy to an AWS emulator
	$(BIN)/pytest -m stack tests/stack

lint: install .tools/sam.ok ## style, types, import rules, dependencies and the template
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/deptry layers/core layers/semantic cli functions
	.tools/sam/bin/sam validate --lint --region us-east-1
	.tools/sam/bin/cfn-lint examples/stdio_on_lambda/template.yaml
	.tools/sam/bin/cfn-lint template.yaml --append-rules cfn_lint_serverless.rules --include-checks I

openapi: install ## write the OpenAPI document and the configuration file's schema again, after a change to a route
	$(BIN)/python tools/openapi.py
	$(BIN)/python tools/config_schema.py

bench: .tools/ministack.ok ## every benchmark; CORPORA names the folder of catalogs and queries
	$(UV) sync --quiet --locked --inexact --extra semantic --group bench --python $(PYTHON)
	$(BIN)/python -m benchmarks

upload-model: install ## put the embedding model in the bucket of STACK; FOLDER=path takes it from there, not the hub
	$(BIN)/python tools/upload_model.py $(STACK) $(FOLDER)

# `sam build` calls this, through layers/architectures/.
layer: $(UV)
	python3.13 layers/build.py $(LAYER) $(ARCHITECTURE) "$(ARTIFACTS_DIR)/python" $(UV)

$(UV):
	$(PYTHON) -m venv .tools/uv
	.tools/uv/bin/pip install --quiet --disable-pip-version-check 'uv>=0.9'

# Programs whose pins conflict with ours or each other's get an environment each.
.tools/%.ok: tools/%.txt | $(UV)
	$(UV) venv --quiet --clear --python $(PYTHON) .tools/$*
	$(UV) pip install --quiet --python .tools/$* --requirement $<
	touch $@

# The emulator runs functions on its own Python, so the one that a stack is deployed to needs Lambda's.
.tools/lambda.ok: tools/lambda.txt tools/ministack.txt | $(UV)
	$(UV) venv --quiet --clear --seed --python $(LAMBDA_PYTHON) .tools/lambda || \
		{ echo "Lambda runs Python 3.13. Install it, or name it: make test-stack LAMBDA_PYTHON=/path/to/python3.13"; false; }
	$(UV) pip install --quiet --python .tools/lambda --requirement $<
	touch $@

.tools/npm.ok: tools/package.json tools/package-lock.json
	mkdir -p .tools/npm
	cp $^ .tools/npm
	npm ci --silent --ignore-scripts --prefix .tools/npm
	touch $@
