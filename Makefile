root := $(patsubst %/,%,$(dir $(abspath $(lastword $(MAKEFILE_LIST)))))
PG_CONFIG ?= pg_config

# These install what they need, so they must work before pg_config exists.
development_targets := demo test test-newest test-debezium test-asan test-tsan lint bench soak fuzz

ifneq ($(filter $(development_targets),$(MAKECMDGOALS)),)

.PHONY: $(development_targets)
$(development_targets):
	@PG_CONFIG='$(PG_CONFIG)' '$(root)/scripts/$@' $(ARGS)

else

EXTENSION := kafka_stream
MODULE_big := kafka_stream
DATA_built := kafka_stream--0.1.0.sql
NO_INSTALLCHECK := 1
EXTRA_CLEAN := build results regression.diffs regression.out

server_layers := pg convert infer rows catalog load publish worker fdw api
# Each PostgreSQL installation and sanitizer has its own objects, so that a change needs no "make clean".
object_dir := build/pg-$(firstword $(shell $(PG_CONFIG) --version --bindir 2>/dev/null | cksum))$(SANITIZER:%=-%)
OBJS := $(patsubst $(root)/src/%.cpp,$(object_dir)/%.o,$(wildcard $(server_layers:%=$(root)/src/%/*.cpp)))
core_dir := $(object_dir)/core
core_library := $(core_dir)/libkafka_stream_core.a
# Newer versions of libprotobuf need many of Abseil's libraries. One installed beside PostgreSQL comes first.
protobuf_libraries := $(shell PKG_CONFIG_PATH="$$($(PG_CONFIG) --includedir 2>/dev/null)/../lib/pkgconfig:$$PKG_CONFIG_PATH" \
	pkg-config --libs protobuf)
SHLIB_LINK := $(core_library) -lrdkafka -lsimdjson -lcsv $(protobuf_libraries) -lcurl -lcrypto -lgssapi_krb5 -lkrb5 \
	-lstdc++ -lm -pthread

ifdef SANITIZER
include $(root)/test/sanitizers/build.mk
endif

# The JIT has nothing to inline from this module, and bitcode would need clang.
override with_llvm := no

PGXS := $(shell $(PG_CONFIG) --pgxs 2>/dev/null)
ifeq ($(wildcard $(PGXS)),)
$(error PostgreSQL's development files were not found: install them, set PG_CONFIG, or run "make demo")
endif
include $(PGXS)

# Server headers are system headers here, so that the warnings are about our code alone.
server_flags := -std=c++20 -O2 -g -fPIC -fvisibility=hidden -fno-strict-aliasing -fwrapv -D_GNU_SOURCE \
	-Wall -Wextra $(if $(WERROR),-Werror) -I$(root)/src \
	$(addprefix -isystem ,$(includedir_server) $(filter-out /usr/include,$(includedir)))

$(object_dir)/%.o: $(root)/src/%.cpp
	@mkdir -p $(@D)
	$(CXX) $(server_flags) $(sanitizer_flags) $(COPT) -MMD -MP -c $< -o $@

-include $(OBJS:.o=.d)

# Timestamps show neither a removed source nor a change of PG_CONFIG. This list of inputs does.
install_scripts := $(sort $(wildcard $(root)/sql/install/*.sql))
build/inputs: FORCE
	@mkdir -p $(@D)
	@echo '$(OBJS) $(install_scripts)' | cmp -s - $@ || echo '$(OBJS) $(install_scripts)' > $@

$(shlib): $(core_library) build/inputs

# PGXS prefers libraries installed beside PostgreSQL, so the core must be compiled against the same ones.
configure_core = CXX='$(CXX)' cmake -S '$(root)' -B $(core_dir) --log-level=WARNING \
	-DCMAKE_PREFIX_PATH='$(dir $(includedir))' -DCMAKE_COMPILE_WARNING_AS_ERROR=$(if $(WERROR),ON,OFF) $(sanitizer_cmake)
core_layers := $(addprefix $(root)/src/,base kafka format registry mapping)

$(core_library): $(root)/CMakeLists.txt $(wildcard $(core_layers) $(core_layers:%=%/*))
	$(configure_core)
	+cmake --build $(core_dir) --target kafka_stream_core -- --no-print-directory
	@touch $@

$(DATA_built): $(install_scripts) build/inputs
	cat $(install_scripts) > $@

.PHONY: FORCE unitcheck installcheck

unitcheck: $(core_library)
	$(configure_core) -DKAFKA_STREAM_TESTS=ON
	+cmake --build $(core_dir) -- --no-print-directory
	@'$(root)/scripts/unitcheck' $(core_dir)

installcheck:
	@PG_CONFIG='$(PG_CONFIG)' DESTDIR='$(DESTDIR)' '$(root)/scripts/installcheck'

endif
