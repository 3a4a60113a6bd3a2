# Every target sets up what it needs; tools/with-qiime and tools/with-rachis say how.

PYTEST = python -m pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile $(ARGS)
FROM = wheel

.PHONY: demo test test-rachis lint reference check-package

demo:
	@tools/with-qiime tools/demo demo-output

test:
	tools/with-qiime $(PYTEST)

test-rachis:
	tools/with-rachis $(PYTEST)

lint:
	tools/with-qiime python -m ruff check
	tools/with-qiime python -m ruff format --check
	tools/with-qiime python -m mypy

reference:
	tools/with-qiime python -m tools.reference

check-package:
	tools/with-qiime tools/check-package $(FROM)
