root := $(patsubst %/,%,$(dir $(abspath $(lastword $(MAKEFILE_LIST)))))
PG_CONFIG ?= pg_config

# These install what they need, so they must work before pg_config exists.
development_targets := demo test lint bench

ifneq ($(filter $(development_targets),$(MAKECMDGOALS)),)

.PHONY: $(development_targets)
$(development_targets):
	@PG_CONFIG='$(PG_CONFIG)' '$(root)/scripts/$@'

else

EXTENSION := kafka_stream
MODULE_big := kafka_stream
DATA_built := kafka_stream--0.1.0.sql
NO_INSTALLCHECK := 1
EXTRA_CLEAN := build/pg* build/core results regression.diffs regression.out

server_layers := pg convert rows catalog load worker api
object_dir := build/pg$(shell $(PG_CONFIG) --version | sed -E 's/^[^0-9]*([0-9]+).*/\1/')
OBJS := $(patsubst $(root)/src/%.cpp,$(object_dir)/%.o,$(wildcard $(server_layers:%=$(root)/src/%/*.cpp)))
core_library := build/core/libkafka_stream_core.a
SHLIB_LINK := $(core_library) -lrdkafka -lsimdjson -lcsv -lstdc++ -lm -pthread

# The JIT has nothing to inline from this module, and bitcode would need clang.
override with_llvm := no

PGXS := $(shell $(PG_CONFIG) --pgxs 2>/dev/null)
ifeq ($(wildcard $(PGXS)),)
$(error PostgreSQL's development files were not found: install them, set PG_CONFIG, or run "make demo")
endif
include $(PGXS)

# Server headers are system headers here, so that the warnings are about our code alone.
server_flags := -std=c++20 -O2 -g -fPIC -fvisibility=hidden -fno-strict-aliasing -fwrapv -D_GNU_SOURCE \
	-Wall -Wextra $(if $(WERROR),-Werror) -I$(root)/src -isystem $(includedir_server) -isystem $(includedir)

$(object_dir)/%.o: $(root)/src/%.cpp
	@mkdir -p $(@D)
	$(CXX) $(server_flags) $(COPT) -MMD -MP -c $< -o $@

-include $(OBJS:.o=.d)

$(shlib): $(core_library)

$(core_library): $(root)/CMakeLists.txt $(wildcard $(patsubst %,$(root)/src/%/*,base kafka format mapping))
	cmake -S '$(root)' -B build/core -DCMAKE_COMPILE_WARNING_AS_ERROR=$(if $(WERROR),ON,OFF) --log-level=WARNING
	+cmake --build build/core --target kafka_stream_core
	@touch $@

$(DATA_built): $(sort $(wildcard $(root)/sql/install/*.sql))
	cat $^ > $@

.PHONY: installcheck
installcheck:
	@PG_CONFIG='$(PG_CONFIG)' '$(root)/scripts/installcheck'

endif
