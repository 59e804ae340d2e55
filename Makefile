# Needs Python 3.11 or newer. Everything is installed into .venv.
PYTHON ?= python3
# Which builds of PyTorch and FAISS: cpu, gpu, or auto, which is gpu only on a machine with an NVIDIA driver.
BUILDS ?= auto
export BUILDS

# Recipes read PHOTOS from the environment, so spaces, quotes and dollar signs in it are safe.
override PHOTOS := $(value PHOTOS)
export PHOTOS

.PHONY: help install demo test lint docs

help:
	@echo 'make demo              index a few sample photos, answer a query and serve the page'
	@echo 'make demo PHOTOS=dir   the same with your photos; ARGS="--port 8001" adds options'
	@echo 'make install           install the command as .venv/bin/wordpatch'
	@echo 'make test              run the tests; ARGS="-k page" adds options'
	@echo 'make lint              check style, types and imports'
	@echo 'make docs              write the generated references again'

install: .venv/installed-demo-$(BUILDS)

# zsh and dash leave the ~ of PHOTOS=~/Pictures as it is.
demo: .venv/installed-demo-$(BUILDS)
	@case "$$PHOTOS" in '~' | '~/'*) PHOTOS="$$HOME$${PHOTOS#?}" ;; esac; \
	exec .venv/bin/wordpatch demo $(ARGS) $${PHOTOS:+-- "$$PHOTOS"}

# One thread a worker, since idle OpenMP threads spin on the other worker's core.
# Bytecode is kept, or each process that a test starts would compile the source again.
# Whole files in their own order, since the tests of a file or a folder share servers, browsers and models.
test: .venv/installed-dev-$(BUILDS)
	OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= .venv/bin/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/installed-dev-$(BUILDS)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

docs: .venv/installed-dev-$(BUILDS)
	.venv/bin/python -m tools.references
	.venv/bin/python -m service.api > docs/openapi.json

.venv/installed-%-$(BUILDS): pyproject.toml | .venv/bin/pip
	@rm -f $(filter-out %-$(BUILDS),$(wildcard .venv/installed-*))
	.venv/bin/python tools/install.py $*
	@touch $@

# pip, not python: where the venv module is incomplete, it fails after it has made bin/python.
.venv/bin/pip:
	@"$(PYTHON)" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
	echo "wordpatch needs Python 3.11 or newer, but $(PYTHON) is $$("$(PYTHON)" -V 2>&1 | grep '^Python' || echo missing)."; \
	echo "Install a newer one and name it, as in: make $(MAKECMDGOALS) PYTHON=python3.12"; exit 1; } >&2
	"$(PYTHON)" -m venv .venv
