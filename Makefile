# Every target sets up what it needs; tools/with-qiime says how.

PYTEST = python -m pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile $(ARGS)
FROM = wheel git

.PHONY: demo test test-distribution lint reference check-package environment-files

demo:
	@tools/with-qiime tools/demo demo-output

test:
	tools/with-qiime $(PYTEST)

test-distribution:
	DISTRIBUTION=2026.4 tools/with-qiime $(PYTEST)

lint:
	tools/with-qiime python -m ruff check
	tools/with-qiime python -m ruff format --check
	tools/with-qiime python -m mypy

reference:
	tools/with-qiime python -m tools.reference

check-package:
	tools/with-qiime tools/check-package $(FROM)

environment-files:
	tools/with-qiime python -m tools.environment_files $(if $(URL),'$(URL)')
