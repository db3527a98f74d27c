VENV ?= .venv

.PHONY: run test

run: $(VENV)/.installed
	mkdir -p out
	$(VENV)/bin/annotator annotate examples/proteins.faa -o out/proteins.gff3

test: $(VENV)/.installed-test
	$(VENV)/bin/pytest -q -m "not slow" -n auto --maxprocesses 4

$(VENV)/.installed: pyproject.toml
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install -q -e .
	touch $@

$(VENV)/.installed-test: $(VENV)/.installed
	$(VENV)/bin/pip install -q -e '.[test]'
	touch $@
