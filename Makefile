# elfbox. `make help` lists the targets.

VERSION = 0.1.0

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBEXECDIR ?= $(PREFIX)/libexec
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
ZSHDIR ?= $(DATADIR)/zsh/site-functions

CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
BUILD ?= build

.PHONY: all help deps demo check check-sanitized check-real test-programs fuzz bench lint format \
	completions install uninstall dist clean
.DELETE_ON_ERROR:
.SUFFIXES:

# Nothing else may start before `deps` is done, even under -j: pkg-config has no answer until then.
ifneq ($(filter deps,$(MAKECMDGOALS)),)

LATER_GOALS = $(filter-out deps,$(MAKECMDGOALS))

deps:
	@tests/install-deps $(LATER_GOALS)
	$(if $(LATER_GOALS),@$(MAKE) --no-print-directory $(LATER_GOALS))

$(LATER_GOALS): deps
	@:

else

# Use every core, unless -j was given.
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

PACKAGES = libelf libdw libdeflate libzstd liblzma liblz4 zlib capstone libbpf libarchive
HEADER_PACKAGES = libdebuginfod libxxhash

# Each is asked once, on first use. Others' headers are system headers: our warnings are for our code.
PACKAGE_CFLAGS = $(eval PACKAGE_CFLAGS := $(patsubst -I%,-isystem %,\
	$(shell $(PKG_CONFIG) --cflags $(PACKAGES) $(HEADER_PACKAGES))))$(PACKAGE_CFLAGS)
PACKAGE_LIBS = $(eval PACKAGE_LIBS := $(or $(shell $(PKG_CONFIG) --libs $(PACKAGES)),\
	$(error some libraries are missing: run `make deps all`)))$(PACKAGE_LIBS)

WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef \
	-Wno-missing-field-initializers
OUR_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DELFBOX_VERSION='"$(VERSION)"' \
	-iquote libcommon -iquote tools $(PACKAGE_CFLAGS)
OUR_CFLAGS = -std=gnu11 -pthread -ffunction-sections -fdata-sections $(WARNINGS)

COMPILE = $(CC) $(OUR_CPPFLAGS) $(CPPFLAGS) $(OUR_CFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) -pthread $(CFLAGS) -Wl,--as-needed -Wl,--gc-sections $(LDFLAGS)
LIBS = $(PACKAGE_LIBS) -lbz2 -liberty -ldl $(LDLIBS)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(sort $(wildcard $(1))))
say = $(if $(V),,@printf '  %-6s %s\n' $(1) $@;)

COMMANDS = $(sort $(basename $(notdir $(wildcard tools/elf-* tools/kaddr*))))
COMPAT_NAMES = addr2line llvm-symbolizer
PROGRAMS = $(addprefix $(BUILD)/bin/,$(COMMANDS) elfbox)
COMPAT_LINKS = $(addprefix $(BUILD)/compat/,$(COMPAT_NAMES))
MAN_PAGES = $(patsubst man/%.scd,$(BUILD)/man/%,$(wildcard man/*.scd))
LIBRARY = $(BUILD)/libcommon.a
TOOL_LIBRARY = $(BUILD)/libtools.a

all: $(PROGRAMS) $(COMPAT_LINKS) $(MAN_PAGES)

$(BUILD)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(call say,CC)$(COMPILE) -c $< -o $@

# A cache entry is good only for the code that built it.
BUILDER_SOURCES = $(sort $(wildcard $(patsubst %,libcommon/%/*.[ch],base arch elf debuginfo index)))
$(BUILD)/obj/libcommon/index/version.o: $(BUILDER_SOURCES)
$(BUILD)/obj/libcommon/index/version.o: \
	OUR_CPPFLAGS += -DELFBOX_BUILDER_VERSION=$(firstword $(shell cat $(BUILDER_SOURCES) | cksum))U

$(LIBRARY): $(call objects,libcommon/*/*.c)
$(TOOL_LIBRARY): $(call objects,tools/*/*.c $(COMMANDS:%=tools/%.c))
$(LIBRARY) $(TOOL_LIBRARY):
	$(call say,AR)rm -f $@ && $(AR) qcsD $@ $^

$(COMMANDS:%=$(BUILD)/obj/main/%.o): $(BUILD)/obj/main/%.o: tools/single.c Makefile
	@mkdir -p $(@D)
	$(call say,CC)$(COMPILE) -DCOMMAND_MAIN=$(subst -,_,$*)_main -c $< -o $@

$(COMMANDS:%=$(BUILD)/bin/%): $(BUILD)/bin/%: $(BUILD)/obj/main/%.o
$(BUILD)/bin/elfbox: $(BUILD)/obj/tools/elfbox.o
$(PROGRAMS): $(TOOL_LIBRARY) $(LIBRARY)
	@mkdir -p $(@D)
	$(call say,LINK)$(LINK) $(filter %.o,$^) $(TOOL_LIBRARY) $(LIBRARY) $(LIBS) -o $@

$(COMPAT_LINKS): | $(BUILD)/bin/elf-sym
	@mkdir -p $(@D)
	$(call say,LN)ln -sf ../bin/elf-sym $@

$(BUILD)/man/%: man/%.scd
	@mkdir -p $(@D)
	$(call say,SCDOC)scdoc <$< >$@

clean:
	rm -rf $(BUILD)

include tests/rules.mk

-include $(wildcard $(BUILD)/obj/*/*.d $(BUILD)/obj/*/*/*.d)

endif
