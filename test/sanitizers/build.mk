# What SANITIZER=asan or SANITIZER=tsan adds to the build. scripts/lib/sanitizers.sh runs the result.

instrument_asan := -fsanitize=address,undefined,float-cast-overflow -Og -D_GLIBCXX_ASSERTIONS
instrument_tsan := -fsanitize=thread -O0
sanitizer_flags := $(or $(instrument_$(SANITIZER)),$(error SANITIZER must be asan or tsan)) -g1 -fno-omit-frame-pointer

# A build type of its own has no flags that would override these.
sanitizer_cmake := --no-warn-unused-cli -DCMAKE_BUILD_TYPE=Sanitized -DCMAKE_CXX_FLAGS='$(sanitizer_flags)' \
	-DCMAKE_GTEST_DISCOVER_TESTS_DISCOVERY_MODE=PRE_TEST
SHLIB_LINK += $(filter -fsanitize=%,$(sanitizer_flags))
