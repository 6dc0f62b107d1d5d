# The targets that test, lint and measure. The top Makefile includes this.

UNIT_TESTS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
FUZZ_TARGETS = $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_REPLAYS = $(FUZZ_TARGETS:%=$(BUILD)/tests/replay/%)
FUZZERS = $(FUZZ_TARGETS:%=$(BUILD)/tests/fuzzers/%)

SANITIZE = -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
SUBMAKE = $(MAKE) --no-print-directory $(JOBS)

THREADED_TESTS = api_guest threads names frames buildid demangled

# Those that the sanitizers weaken, and one for each kind of hot code. Unit tests and replays are added.
OPTIMISED_TESTS = library limits cache conventions sources sym-dwarf stack prof filter kaddr-offsets verify

FUZZ_SECONDS ?= 300
CLANG ?= clang-19

$(UNIT_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(call say,LINK)$(LINK) $(filter %.o,$^) $(LIBRARY) $(LIBS) $(shell $(PKG_CONFIG) --libs cmocka) -o $@

$(filter $(BUILD)/tests/unit/api_%,$(UNIT_TESTS)): $(API_OBJECTS)
$(filter $(BUILD)/tests/unit/api_%,$(UNIT_TESTS)): LDLIBS += $(CONTEXT_LIBS)

$(FUZZ_REPLAYS): $(BUILD)/tests/replay/%: $(BUILD)/obj/tests/fuzz/%_fuzz.o \
		$(BUILD)/obj/tests/fuzz/replay.o $(LIBRARY)
	@mkdir -p $(@D)
	$(call say,LINK)$(LINK) $^ $(LIBS) -o $@

$(FUZZERS): $(BUILD)/tests/fuzzers/%: $(BUILD)/obj/tests/fuzz/%_fuzz.o $(LIBRARY)
	@mkdir -p $(@D)
	$(call say,LINK)$(LINK) -fsanitize=fuzzer $^ $(LIBS) -o $@

test-programs: all $(UNIT_TESTS) $(FUZZ_REPLAYS)

check:
	+@$(SUBMAKE) test-programs
	@tests/run $(BUILD) $(TESTS)

# This build is also gcc's lint, since gcc finds some faults only when it optimises.
check-optimised:
	+@$(SUBMAKE) BUILD=$(BUILD)/optimised CFLAGS='-O2 -g -Werror' check \
		TESTS='$(OPTIMISED_TESTS) $(notdir $(UNIT_TESTS)) $(FUZZ_TARGETS:%=%_fuzz)'

check-sanitized:
	+@$(SUBMAKE) BUILD=$(BUILD)/sanitized CFLAGS='-Og $(SANITIZE)' check

# Unlike gcc 12's, clang's ThreadSanitizer copes with a kernel that randomises many address bits.
# This build is also clang's lint.
check-threads:
	+@$(SUBMAKE) BUILD=$(BUILD)/threads CC=$(CLANG) CFLAGS='-g -fsanitize=thread -Werror' \
		all $(addprefix $(BUILD)/threads/tests/unit/,names api_guest)
	@tests/run $(BUILD)/threads $(or $(TESTS),$(THREADED_TESTS))

check-real:
	+@$(SUBMAKE) all
	@tests/real/run $(BUILD) $(TESTS)

demo:
	+@$(SUBMAKE) all
	@docs/demo $(BUILD)/bin

bench:
	+@$(SUBMAKE) all
	@tests/bench/run $(BUILD) $(BENCH)

fuzz:
	+@$(SUBMAKE) BUILD=$(BUILD)/fuzz CC=$(CLANG) CFLAGS='-O1 $(SANITIZE) -fsanitize=fuzzer-no-link' \
		$(FUZZ_TARGETS:%=$(BUILD)/fuzz/tests/fuzzers/%)
	@tests/fuzz/run $(BUILD)/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

completions: $(PROGRAMS)
	completions/generate $(BUILD)/bin completions

# The programs under testbins are laid out for the compilers' sake, and their line numbers are answers.
C_FILES = $(sort $(wildcard libcommon/*/*.[ch] tools/*.[ch] tools/*/*.[ch] tests/*/*.[ch] \
	docs/examples/*.c))
SCRIPTS = $(shell grep -rlE '^\#!/(usr/)?bin/(env )?(ba)?(sh|ts)|^\# shellcheck shell' \
	$(wildcard .ci completions debian docs testbins tests))
LINT_FLAGS = $(OUR_CPPFLAGS) -DELFBOX_BUILDER_VERSION=0 -DELFBOX_LIBDIR='""' -Ilibcommon/api $(OUR_CFLAGS) -Werror
LINT_STAMPS = $(patsubst %,$(BUILD)/lint/%.ok,$(filter %.c,$(C_FILES)))

# At its default of 225,000 steps a function, the analyzer takes longer than all the tests.
ANALYZER_FLAGS = -Xclang -analyzer-config -Xclang max-nodes=10000

.PHONY: lint-format lint-scripts lint-web lint-layers

lint:
	+@$(SUBMAKE) lint-format lint-scripts lint-web lint-layers $(LINT_STAMPS)

lint-format:
	@clang-format --dry-run -Werror $(C_FILES)

lint-scripts:
	@shellcheck -x $(SCRIPTS)

# The SVG and the page each run their scripts as one, so each is checked as one.
WEB = libcommon/profile/web
CHECK_JS = tsc --allowJs --checkJs --noEmit --strict --noUnusedLocals --noUnusedParameters \
	--noImplicitReturns --allowUnreachableCode false --skipLibCheck --target es2021

lint-web:
	@$(CHECK_JS) $(WEB)/profile.js $(WEB)/svg.js
	@$(CHECK_JS) $(filter-out %/svg.js,$(wildcard $(WEB)/*.js))

lint-layers:
	@tests/check-layers

$(BUILD)/lint/%.c.ok: %.c .clang-tidy
	@mkdir -p $(@D)
	$(call say,LINT)$(CC) $(LINT_FLAGS) -MM -MP -MT $@ -MF $@.d $<
	@clang-tidy --quiet $< -- $(LINT_FLAGS) $(ANALYZER_FLAGS) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

$(BUILD)/lint/libcommon/profile/pprof.c.ok: $(GENERATED)/pprof.pb-c.h

format:
	@clang-format -i $(C_FILES)

-include $(LINT_STAMPS:%=%.d)
