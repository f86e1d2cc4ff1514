# The front door. CMake does the compiling; `make help` lists the targets.

PG_CONFIG ?= pg_config
export PG_CONFIG
CMAKE_FLAGS ?=
JOBS ?= $(shell nproc)
DEVICES ?= auto cpu
# The SQL tests for the emulator and lavapipe, on which these three would take four minutes.
GPU_TESTS ?= !(convergence|exactness|homology)

# One build folder for each PostgreSQL. It is looked up late, since `make deps` may install it.
BUILD = build/pg-$$($(PG_CONFIG) --pkglibdir | cksum | cut -d' ' -f1)$(VARIANT)
STAGE = scripts/stage.sh $(BUILD)
CLUSTER = scripts/cluster.sh run
VENV = build/venv
AGAIN = $(MAKE) --no-print-directory
PYTEST = -B -m pytest -q -p no:cacheprovider -n $(JOBS)
NO_GPU = -DAKIN_CUDA=OFF -DAKIN_HIP=OFF -DAKIN_VULKAN=OFF
SERVER_TARGETS = akin akin-engine akin-load akin-emulator akin-emulator-hip64
# A release predates this compiler's warnings, and -O1 builds it in half the time.
OLD_SOURCE = -DAKIN_WERROR=OFF -DCMAKE_CXX_FLAGS_RELEASE='-O1 -DNDEBUG' -DCMAKE_CXX_SCAN_FOR_MODULES=OFF
NEWEST = scripts/conda-postgres.sh 18 pgvector
DIST = akin-$(shell sed -n "s/^default_version = '\(.*\)'/\1/p" akin.control)

# $(call compile,FLAGS)
define compile
	@cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING \
	  -DPG_CONFIG="$$(command -v $(PG_CONFIG))" $(1) $(CMAKE_FLAGS)
	@cmake --build $(BUILD) -j $(JOBS) $(addprefix --target ,$(TARGETS))
endef

.PHONY: all install uninstall installcheck deb dist deps build-tests test test-devices test-server \
  test-newest test-clients test-versions test-upgrade test-cassert test-sanitized run-sanitized \
  test-packages soak demo bench run-bench gpu-bundle sass lint format clean help
.NOTPARALLEL:

all: ## Build the extension, the engine and each GPU module whose tools are found
	$(call compile)

install: all ## Install into the PostgreSQL that PG_CONFIG names
	@cmake --install $(BUILD)

uninstall: ## Remove what install put there
	rm -f "$(DESTDIR)$$($(PG_CONFIG) --pkglibdir)"/akin.so "$(DESTDIR)$$($(PG_CONFIG) --pkglibdir)"/akin-* \
	  "$(DESTDIR)$$($(PG_CONFIG) --sharedir)"/extension/akin.control \
	  "$(DESTDIR)$$($(PG_CONFIG) --sharedir)"/extension/akin--*.sql \
	  "$(DESTDIR)$$($(PG_CONFIG) --bindir)"/akin-load

deb: ## Make Debian packages in build/deb
	@scripts/deps.sh build deb
	$(call compile)
	@rm -rf build/deb
	cpack --config $(BUILD)/CPackConfig.cmake -B build/deb

dist: ## Make the source archive for PGXN, of the last commit, in build
	@mkdir -p build
	git archive --prefix=$(DIST)/ -o build/$(DIST).zip HEAD

installcheck: ## Run pg_regress against a running server that has Akin installed
	@test/regress.sh

deps: ## Install the packages for building, testing and the demo
	@scripts/deps.sh build test vulkan demo

build-tests:
	@scripts/deps.sh build test vulkan
	$(call compile,-DAKIN_TESTS=ON)

test: test-devices test-server ## Run the tests, on throwaway clusters

test-devices: build-tests ## Run the tests that do not depend on PostgreSQL's version
	test/unit/run.sh $(BUILD) '-*/vulkan'
	AKIN_TESTS='$(GPU_TESTS)' $(STAGE) --emulator $(CLUSTER) fsync=off test/sql/run.sh cuda
	AKIN_TESTS='$(GPU_TESTS)' test/vulkan.sh $(BUILD)

test-server: build-tests ## Run the tests that do
	$(STAGE) $(CLUSTER) fsync=off test/regress.sh
	$(STAGE) $(CLUSTER) fsync=off test/sql/run.sh $(DEVICES)
	$(STAGE) --emulator /usr/bin/python3 $(PYTEST) test/server \
	  --ignore=test/server/clients --ignore=test/server/upgrade

test-newest: build-tests ## Run those on 18 with pgvector, with the clients and an upgrade to it
	@config=$$($(NEWEST)) && $(STAGE) sh -c 'AKIN_OLD_BINDIR=$${PATH%%:*} PATH=$${PATH#*:} "$$@"' - \
	  $(AGAIN) test-server test-clients PG_CONFIG="$$config" TARGETS="$(SERVER_TARGETS)" \
	  CMAKE_FLAGS="$(CMAKE_FLAGS) $(NO_GPU)"

build/clients/installed: test/server/clients/requirements.txt
	@scripts/deps.sh clients
	/usr/bin/python3 -m venv $(@D)
	$(@D)/bin/pip install -q -r $<
	touch $@

test-clients: build-tests build/clients/installed
	$(STAGE) build/clients/bin/python $(PYTEST) test/server/clients

test-versions: ## Run the server's tests on PostgreSQL 15 to 18
	$(AGAIN) test-server
	for major in 16 17; do config=$$(scripts/conda-postgres.sh $$major pgvector) && \
	  $(AGAIN) test-server PG_CONFIG="$$config" CMAKE_FLAGS="$(CMAKE_FLAGS) $(NO_GPU)" || exit; done
	config=$$(scripts/conda-postgres.sh 15 pgvector) && \
	  $(AGAIN) test-newest PG_CONFIG="$$config" CMAKE_FLAGS="$(CMAKE_FLAGS) $(NO_GPU)"

test-upgrade: build-tests ## Build the last release, and upgrade its clusters to this build
	@scripts/released.sh
	$(AGAIN) -C build/released build-tests TARGETS="akin akin-engine akin-load" \
	  CMAKE_FLAGS="$(CMAKE_FLAGS) $(NO_GPU) $(OLD_SOURCE)"
	build/released/scripts/stage.sh build/released/$(BUILD) \
	  sh -c 'AKIN_RELEASED_BINDIR=$${PATH%%:*} PATH=$${PATH#*:} "$$@"' - \
	  $(STAGE) /usr/bin/python3 $(PYTEST) test/server/upgrade

test-cassert: ## Run the server's tests on a PostgreSQL that is built with assertions
	@config=$$(scripts/cassert-postgres.sh) && $(AGAIN) test-server PG_CONFIG="$$config" \
	  TARGETS="$(SERVER_TARGETS)" CMAKE_FLAGS="$(CMAKE_FLAGS) $(NO_GPU) -DAKIN_ASSERTIONS=ON"

# Debian's PostgreSQL hangs at its start if ASan is preloaded.
test-sanitized: ## Run the tests under ASan and UBSan, and the engine under TSan
	@config=$$($(NEWEST)) && \
	  $(AGAIN) run-sanitized PG_CONFIG="$$config" CMAKE_FLAGS="$(CMAKE_FLAGS) $(NO_GPU)"

run-sanitized: build-tests
	$(AGAIN) build-tests VARIANT=-address CMAKE_FLAGS="$(CMAKE_FLAGS) -DAKIN_SANITIZE=address,undefined"
	$(AGAIN) build-tests VARIANT=-thread CMAKE_FLAGS="$(CMAKE_FLAGS) -DAKIN_SANITIZE=thread" \
	  TARGETS="akin-engine akin-tests"
	test/sanitized.sh $(BUILD) $(BUILD)-address $(BUILD)-thread

test-packages: deb dist ## Install from each kind of package, run, and uninstall
	PG_CONFIG=$$(command -v $(PG_CONFIG)) CMAKE_FLAGS="$(NO_GPU)" \
	  $(STAGE) test/packages.sh build/deb build/$(DIST).zip

soak: build-tests ## Run the tests of faults, crashes, concurrency and generated queries for much longer
	$(AGAIN) test-devices GPU_TESTS='*'
	AKIN_SOAK=10 $(STAGE) --emulator /usr/bin/python3 $(PYTEST) \
	  $(patsubst %,test/server/test_%.py,generated_queries faults durability concurrency replicas)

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
	@$(AGAIN) $(VENV)/installed
	@config=$$($(NEWEST)) && \
	  $(AGAIN) run-bench PG_CONFIG=$$config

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

sass: all ## Print the registers, spills and hot loops of the CUDA kernels
	@scripts/deps.sh sass
	@PATH=$$PATH:$$PWD/build/sass/nvidia/cu13/bin /usr/bin/python3 scripts/sass.py $(BUILD)/akin-cuda.so

lint: build-tests ## Check the format and run the linters
	@scripts/deps.sh lint
	@$(AGAIN) $(VENV)/installed
	scripts/lint.sh $(BUILD) $(VENV)

format: ## Format the C++ and the Python
	@scripts/deps.sh lint
	@$(AGAIN) $(VENV)/installed
	git ls-files -co --exclude-standard '*.cpp' '*.h' '*.cu' '*.cuh' | xargs clang-format-22 -i
	$(VENV)/bin/ruff format -q

clean: ## Remove the builds, but keep what was downloaded
	rm -rf build/pg-* build/released

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.* ## \(.*\)/\1\t\2/p' Makefile | expand -t 15
