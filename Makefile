# Setspan on Debian or Ubuntu. Every target installs what it needs.

SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
.DELETE_ON_ERROR:
.NOTPARALLEL:

IS_ROOT := $(filter 0,$(shell id -u))
PREFIX ?= $(if $(IS_ROOT),/usr/local,$(HOME)/.local)
SUDO := $(if $(IS_ROOT),,sudo)

BUILD_PACKAGES := g++ pkg-config ca-certificates libopencv-dev opencv-data libavformat-dev libavcodec-dev libswscale-dev libheif-dev libopenblas-dev python3-pip unzip
# Ubuntu's Chromium is a snap, so there the browser test is skipped.
TEST_PACKAGES := curl ffmpeg qemu-user libheif-examples $(if $(shell grep -x ID=debian /etc/os-release),chromium)
# Later releases ship libheif's codecs apart.
heif-plugins = $(foreach codec,$(1),$$(apt-cache pkgnames libheif-plugin-$(codec)))

# ONNX Runtime is the C library in Microsoft's wheel. pip only fetches and checks the wheel.
ORT_VERSION := 1.32.0
ORT_SHA256_x86_64 := 48b878f9551d465aa79ee94ecaf49a1f6b5d27f2975efa775ded374db14d0af1
ORT_SHA256_aarch64 := 4135431395c1f37de0811f452c20a8b774f51812fda6c49611ed9899bbdbeeb4
ARCH := $(shell uname -m)
ORT_DIR := build/onnxruntime-$(ORT_VERSION)
ORT_LIBRARY := $(if $(SETSPAN_ORT_LIB),,$(ORT_DIR)/libonnxruntime.so.1)

# The CUDA build comes the same way, with NVIDIA's libraries beside it.
CUDA_DIR := lib/setspan/cuda
CUDA_LIBRARY := $(CUDA_DIR)/libonnxruntime.so.1
GPU ?= cuda
ON_GPU = SETSPAN_ORT_LIB=$(or $(SETSPAN_ORT_LIB),$(abspath $(CUDA_LIBRARY))) SETSPAN_TEST_GPU=$(GPU)

GOLANGCI_LINT := go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0
VENV := build/venv
DATA = $(or $(SETSPAN_DATA),$(error SETSPAN_DATA must name the directory of public data sets; see docs/benchmarks/accuracy.md))

define apt-install
@missing=$$(for package in $(1); do \
	dpkg-query -W -f '$${Status}' $$package 2>/dev/null | grep -q 'ok installed' || echo $$package; done); \
if [ -n "$$missing" ]; then \
	echo "Installing" $$missing; \
	$(SUDO) apt-get update -qq; \
	$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $$missing; \
fi
endef

# install-ort puts the library and its licence in a directory, unless SETSPAN_ORT_LIB names another.
define install-ort
$(if $(ORT_LIBRARY),@install -C -D -m 644 -t "$(1)" $(ORT_DIR)/*)
endef

.PHONY: build setup packages install install-cuda uninstall demo test test-gpu fuzz race accuracy bench bench-service bench-gpu lint reference reproduce reproduce-heads reproduce-adaptation clean

build: setup
	go build -trimpath -o bin/setspan ./cmd/setspan
	$(call install-ort,lib/setspan)

# The copy under ~/.local serves `go test` and programs that import the packages.
setup: packages $(ORT_LIBRARY)
	$(call install-ort,$(HOME)/.local/lib/setspan)

packages:
	$(call apt-install,$(BUILD_PACKAGES))
	$(call apt-install,$(call heif-plugins,libde265 dav1d))

$(ORT_DIR)/libonnxruntime.so.1: | packages
	mkdir -p build/wheel $(@D)
	echo 'onnxruntime==$(ORT_VERSION) --hash=sha256:$(ORT_SHA256_$(ARCH))' > build/wheel/requirements.txt
	python3 -m pip download --quiet --no-deps --require-hashes --only-binary :all: --python-version 3.14 \
		--platform manylinux_2_28_$(ARCH) --dest build/wheel --requirement build/wheel/requirements.txt
	unzip -q -o -j -d $(@D) build/wheel/onnxruntime-$(ORT_VERSION)-*.whl onnxruntime/LICENSE onnxruntime/ThirdPartyNotices.txt
	unzip -p build/wheel/onnxruntime-$(ORT_VERSION)-*.whl onnxruntime/capi/libonnxruntime.so.$(ORT_VERSION) > $@

install: build
	install -D -t "$(DESTDIR)$(PREFIX)/bin" bin/setspan
	$(call install-ort,$(DESTDIR)$(PREFIX)/lib/setspan)

$(CUDA_LIBRARY): deploy/cuda-requirements.txt | packages
	rm -rf $(@D) build/cuda && mkdir -p $(@D)
	python3 -m pip download --quiet --no-deps --require-hashes --only-binary :all: --python-version 3.14 \
		$(foreach tag,_2_28 _2_27 2014,--platform manylinux$(tag)_$(ARCH)) --dest build/cuda --requirement $<
	for wheel in build/cuda/nvidia_*.whl; do \
		unzip -q -j -d $(@D) $$wheel '*.so.*'; unzip -p $$wheel '*/LICENSE' > $(@D)/LICENSE-$$(basename $${wheel%%-*}); done
	unzip -q -j -d $(@D) build/cuda/onnxruntime_gpu-*.whl onnxruntime/LICENSE '*/libonnxruntime_providers_'{cuda,shared}.so
	unzip -p build/cuda/onnxruntime_gpu-*.whl '*/libonnxruntime.so.*' > $@
	rm -rf build/cuda

install-cuda: install $(CUDA_LIBRARY)
	rm -rf "$(DESTDIR)$(PREFIX)/lib/setspan/cuda"
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/lib/setspan/cuda" $(CUDA_DIR)/*

uninstall:
	rm -rf "$(DESTDIR)$(PREFIX)/bin/setspan" "$(DESTDIR)$(PREFIX)/lib/setspan"

demo: build
	rm -rf build/demo
	go run -trimpath ./cmd/internal/demo bin/setspan build/demo

test: build
	$(call apt-install,$(TEST_PACKAGES) $(call heif-plugins,x265 aomenc))
	CGO_ENABLED=0 go test -trimpath ./subspace/... ./logmodel ./adapt ./models/...
	go test -trimpath -short -timeout 20m ./...

test-gpu: build $(if $(SETSPAN_ORT_LIB),,$(CUDA_LIBRARY))
	$(ON_GPU) bin/setspan doctor --device $(GPU)
	$(ON_GPU) go test -trimpath -count 1 -v -run '^TestGPU' ./features ./pipeline

# `make test` runs only the seeds of these.
FUZZTIME ?= 3m
fuzz: setup
	for target in pipeline:Model internal/dataset:{MATFile,NPZ,Table} internal/media:Image; do \
		go test -trimpath -run '^$$' -fuzz "^Fuzz$${target#*:}$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1x ./$${target%:*}; done

race: build
	go test -trimpath -race -timeout 30m -skip 'Accuracy|WithoutVNNI' ./...

accuracy: setup
	go test -trimpath -count 1 -timeout 40m -v -run Accuracy ./pipeline

# Writes the tables of speed again. The variables would tie both sides' BLAS to older instructions.
bench: build $(VENV)/bench.ok
	$(call apt-install,ffmpeg)
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(VENV)/bin/python bench/speed.py bin/setspan "$(DATA)" build/bench $(ROUNDS) | tee build/speed-tables.md
	mv build/speed-tables.md docs/benchmarks/

bench-service: build
	$(call apt-install,ffmpeg)
	python3 bench/service.py bin/setspan "$(DATA)" build/bench
	go test -trimpath -run '^$$' -bench Queue -benchtime 3000x -count 3 ./cmd/internal/cluster

bench-gpu: test-gpu $(VENV)/reference.ok
	go test -trimpath -c -o build/features.test ./features
	$(ON_GPU) $(VENV)/bin/python bench/gpu.py build/features.test $(GPU)

lint: setup $(VENV)/lint.ok
	go vet -tags bench ./...
	$(GOLANGCI_LINT) run
	$(VENV)/bin/ruff check bench
	$(VENV)/bin/ruff format --check bench
	$(VENV)/bin/mypy --config-file bench/pyproject.toml bench
	$(VENV)/bin/hadolint deploy/Dockerfile
	$(VENV)/bin/check-jsonschema --builtin-schema vendor.compose-spec deploy/compose.yaml

# Compares the features of the images in IMAGES with timm's.
reference: build $(VENV)/reference.ok
	$(VENV)/bin/python bench/timm_reference.py compare bin/setspan "$(IMAGES)"

# Writes the papers' tables again, from the data in SETSPAN_DATA.
reproduce: reproduce-heads reproduce-adaptation

reproduce-heads: build
	go run -trimpath ./cmd/internal/reproduce heads "$(DATA)" | tee build/head-tables.md
	mv build/head-tables.md docs/benchmarks/

reproduce-adaptation: build $(VENV)/reproduce.ok
	go run -trimpath ./cmd/internal/reproduce adaptation "$(DATA)" > build/adaptation-tables.md
	$(VENV)/bin/python bench/adapt_peers.py bin/setspan "$(DATA)" >> build/adaptation-tables.md
	mv build/adaptation-tables.md docs/benchmarks/

$(VENV)/%.ok: bench/requirements-%.txt
	$(call apt-install,python3-venv)
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --requirement $<
	touch $@

clean:
	rm -rf bin lib build
