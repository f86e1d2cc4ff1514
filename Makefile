# The front door. CMake does the compiling; `make help` lists the targets.

PG_CONFIG ?= pg_config
export PG_CONFIG
CMAKE_FLAGS ?=
JOBS ?= $(shell nproc)

# One build folder for each PostgreSQL. It is looked up late, since `make deps` may install it.
BUILD = build/pg-$$($(PG_CONFIG) --pkglibdir | cksum | cut -d' ' -f1)
STAGE = scripts/stage.sh $(BUILD)
CLUSTER = scripts/cluster.sh run
VENV = build/venv

# $(call compile,FLAGS)
define compile
	@cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING \
	  -DPG_CONFIG="$$(command -v $(PG_CONFIG))" $(1) $(CMAKE_FLAGS)
	@cmake --build $(BUILD) -j $(JOBS)
endef

.PHONY: all install installcheck deps build-tests test test-devices test-server demo bench gpu-bundle lint format clean help
.NOTPARALLEL:

all: ## Build the extension, the engine and each GPU module whose tools are found
	$(call compile)

install: all ## Install into the PostgreSQL that PG_CONFIG names
	@cmake --install $(BUILD)

installcheck: ## Run pg_regress against a running server that has Akin installed
	@test/regress/run.sh

deps: ## Install the packages for building, testing and the demo
	@scripts/deps.sh build test vulkan demo

build-tests:
	@scripts/deps.sh build test vulkan
	$(call compile,-DAKIN_TESTS=ON)

test: test-devices test-server ## Run every test, on throwaway clusters

test-devices: build-tests ## Run the tests that do not depend on PostgreSQL's version
	seq 0 $$(($(JOBS) - 1)) | xargs -P 0 -I {} env GTEST_TOTAL_SHARDS=$(JOBS) GTEST_SHARD_INDEX={} \
	  $(BUILD)/akin-tests --gtest_brief=1 --gtest_filter='-*/vulkan'
	$(STAGE) --emulator $(CLUSTER) fsync=off test/sql/run.sh cuda
	test/vulkan.sh $(BUILD)

test-server: build-tests ## Run the tests that do
	$(STAGE) $(CLUSTER) fsync=off test/regress/run.sh
	$(STAGE) $(CLUSTER) fsync=off test/sql/run.sh auto cpu
	$(STAGE) --emulator /usr/bin/python3 -B -m pytest -q -p no:cacheprovider test/server

demo: ## Search and cluster Fashion-MNIST, and search 20,000 proteins
	@scripts/deps.sh build demo
	$(call compile)
	@$(STAGE) $(CLUSTER) fsync=off shared_buffers=512MB max_wal_size=4GB demo/run.sh

$(VENV)/installed: bench/requirements.txt scripts/lint-requirements.txt
	/usr/bin/python3 -m venv $(VENV)
	$(VENV)/bin/pip install -q $(addprefix -r ,$^)
	touch $@

bench: ## Measure beside the peers, on conda-forge's PostgreSQL 18
	@scripts/deps.sh bench
	@$(MAKE) --no-print-directory $(VENV)/installed
	@config=$$(scripts/conda-postgres.sh 18 pgvector) && \
	  $(MAKE) --no-print-directory run-bench PG_CONFIG=$$config

.PHONY: run-bench
run-bench:
	@scripts/deps.sh build
	$(call compile)
	@cmake --build $(BUILD) --target akin-bench-reference
	@PATH=$$PWD/$(BUILD):$$PATH $(STAGE) $(CLUSTER) shared_buffers=2GB \
	  maintenance_work_mem=2GB max_wal_size=16GB autovacuum=off bench/peers.sh $(VENV)/bin/python -B bench/run.py $(BENCH)

gpu-bundle: build-tests ## Pack build/akin-gpu-bundle.tar.xz, which checks a GPU host
	@scripts/deps.sh bundle
	@cmake --build $(BUILD) --target akin-tune
	@$(STAGE) scripts/bundle/pack.sh $(BUILD) build/akin-gpu-bundle.tar.xz

lint: build-tests ## Check the format and run the linters
	@scripts/deps.sh lint
	@$(MAKE) --no-print-directory $(VENV)/installed
	scripts/lint.sh $(BUILD) $(VENV)

format: ## Format the C++ and the Python
	@scripts/deps.sh lint
	@$(MAKE) --no-print-directory $(VENV)/installed
	git ls-files -co --exclude-standard '*.cpp' '*.h' '*.cu' '*.cuh' | xargs clang-format -i
	$(VENV)/bin/ruff format -q

clean: ## Remove the builds, but keep what was downloaded
	rm -rf build/pg-*

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.* ## \(.*\)/\1\t\2/p' Makefile | expand -t 15
