# elfbox. `make help` prints the rest of this comment.
#   make [all]            the commands, in build/bin, libelfbox and the man pages
#   make deps [GOAL...]   install the packages that those goals lack, then make them
#   make static           build/static/elfbox: every command in one file that needs no library
#   make demo             resolve an address in the system's libc
#   make install          under PREFIX (/usr/local) and DESTDIR; `uninstall` undoes it
#   make check            the quick tests; TESTS='cache fetch' picks some
#   make check-sanitized  the same, under ASan and UBSan
#   make check-optimised  a part of them, on a build with -O2 -Werror
#   make check-threads    those that use threads, under ThreadSanitizer
#   make check-real       the slow tests, on Debian's packages and booted kernels; PART=1/4 picks some
#   make bench            time us beside the peers; BENCH='sym plt' picks some
#   make fuzz             each fuzzer, for FUZZ_SECONDS; FUZZ_TARGETS picks some
#   make lint, format     check the source; lay it out
#   make abi              store libelfbox's ABI, which the tests hold later builds to
#   make completions      write completions/ again, from --help
#   make dist, rpm        a tarball of the last commit; packages of that in build/rpm
#   make clean            remove build/
# CC, CFLAGS, CPPFLAGS and LDFLAGS are honoured, and V=1 shows the commands.
# STATIC_LIBS= links every library but libiberty dynamically, as distributions want.

VERSION = 0.3.0

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBEXECDIR ?= $(PREFIX)/libexec
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
BASHDIR ?= $(DATADIR)/bash-completion/completions
ZSHDIR ?= $(DATADIR)/zsh/site-functions
FISHDIR ?= $(DATADIR)/fish/vendor_completions.d
COMPATDIR = $(LIBEXECDIR)/elfbox

CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
INSTALL ?= install
BUILD ?= build
GENERATED = $(BUILD)/generated

.PHONY: all help deps demo check check-optimised check-sanitized check-threads check-real \
	test-programs fuzz bench lint format completions install uninstall static dist rpm clean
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

PACKAGES = libelf libdw libdeflate libzstd liblzma liblz4 zlib capstone libarchive nettle
HEADER_PACKAGES = libbpf libdebuginfod libxxhash jansson libprotobuf-c

# Each is asked once, on first use. Others' headers are system headers: our warnings are for our code.
PACKAGE_CFLAGS = $(eval PACKAGE_CFLAGS := $(patsubst -I%,-isystem %,\
	$(shell $(PKG_CONFIG) --cflags $(PACKAGES) $(HEADER_PACKAGES))))$(PACKAGE_CFLAGS)
PACKAGE_LIBS = $(eval PACKAGE_LIBS := $(or $(shell $(PKG_CONFIG) --libs $(PACKAGES)),\
	$(error some libraries are missing: run `make deps all`)))$(PACKAGE_LIBS)

WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef \
	-Wno-missing-field-initializers
OUR_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DELFBOX_VERSION='"$(VERSION)"' \
	-iquote libcommon -iquote tools -isystem $(GENERATED) $(PACKAGE_CFLAGS)

# The commands and libelfbox link the same objects.
OUR_CFLAGS = -std=gnu11 -pthread -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections $(WARNINGS)

COMPILE = $(CC) $(OUR_CPPFLAGS) $(CPPFLAGS) $(OUR_CFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) -pthread $(CFLAGS) -Wl,--as-needed -Wl,--gc-sections $(LDFLAGS)

# Each shared library slows the start, so these are linked statically where the system allows.
# libarchive must keep to the liblz4 that it loads itself.
SMALL_LIBS = bpf deflate lz4 jansson unistring seccomp protobuf-c
STATIC_LIBS ?= $(SMALL_LIBS)
static = $(or $(if $(filter $(1),$(STATIC_LIBS)),$(filter /%,$(shell $(CC) -print-file-name=lib$(1).a))),-l$(1))
LIBS = $(foreach name,$(SMALL_LIBS),$(call static,$(name))) \
	-Wl,--exclude-libs,liblz4.a $(PACKAGE_LIBS) -lbz2 -liberty -ldl $(LDLIBS)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(sort $(wildcard $(1))))
say = $(if $(V),,@printf '  %-6s %s\n' $(1) $@;)

COMMANDS = $(sort $(basename $(notdir $(wildcard tools/elf-* tools/kaddr*))))
COMPAT_NAMES = addr2line llvm-addr2line llvm-symbolizer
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
BUILDER_SOURCES = $(sort $(wildcard $(patsubst %,libcommon/%/*.[ch],base arch elf cache locate debuginfo index) \
	libcommon/kernel/kallsyms_cache.c))
$(BUILD)/obj/libcommon/cache/version.o: $(BUILDER_SOURCES)
$(BUILD)/obj/libcommon/cache/version.o: \
	OUR_CPPFLAGS += -DELFBOX_BUILDER_VERSION=$(firstword $(shell cat $(BUILDER_SOURCES) | cksum))U

$(GENERATED)/%.pb-c.c $(GENERATED)/%.pb-c.h: libcommon/profile/%.proto
	@mkdir -p $(@D)
	$(call say,PROTO)protoc --proto_path=$(<D) --c_out=$(@D) $<

$(GENERATED)/pprof.pb-c.o: $(GENERATED)/pprof.pb-c.c
	$(call say,CC)$(COMPILE) -c $< -o $@

$(BUILD)/obj/libcommon/profile/pprof.o: $(GENERATED)/pprof.pb-c.h
$(addprefix $(BUILD)/obj/libcommon/profile/,flame_graph.o flame_page.o): \
	$(wildcard libcommon/profile/*.js libcommon/profile/web/*)

$(LIBRARY): $(filter-out $(BUILD)/obj/libcommon/api/%,$(call objects,libcommon/*/*.c)) \
	$(GENERATED)/pprof.pb-c.o
$(TOOL_LIBRARY): $(call objects,tools/*/*.c $(COMMANDS:%=tools/%.c))
$(LIBRARY) $(TOOL_LIBRARY):
	$(call say,AR)rm -f $@ && $(AR) qcsD $@ $^

$(COMMANDS:%=$(BUILD)/obj/main/%.o): $(BUILD)/obj/main/%.o: tools/single.c Makefile
	@mkdir -p $(@D)
	$(call say,CC)$(COMPILE) -DCOMMAND_MAIN=$(subst -,_,$*)_main -c $< -o $@

$(COMMANDS:%=$(BUILD)/bin/%): $(BUILD)/bin/%: $(BUILD)/obj/main/%.o
$(BUILD)/bin/elfbox: $(BUILD)/obj/tools/elfbox.o

# --as-needed decides before --gc-sections drops the DWARF reader, and each library slows the start.
# A sanitizer keeps every table of functions, and so the reader too.
$(BUILD)/bin/elf-base $(BUILD)/bin/elf-buildid: UNUSED_LIBS = $(if $(filter -fsanitize%,$(CFLAGS)),,-ldw)

$(PROGRAMS): $(TOOL_LIBRARY) $(LIBRARY)
	@mkdir -p $(@D)
	$(call say,LINK)$(LINK) $(filter %.o,$^) $(TOOL_LIBRARY) $(LIBRARY) \
		$(filter-out $(UNUSED_LIBS),$(LIBS)) -o $@

static: $(BUILD)/static/elfbox

$(BUILD)/static/elfbox: $(call objects,tools/elfbox.c tools/static.c) $(TOOL_LIBRARY) $(LIBRARY)
	@mkdir -p $(@D)
	$(call say,LINK)$(LINK) -static -Wl,--wrap=dlopen,--wrap=dlerror $^ \
		-Wl,--start-group $(LIBS) -Wl,--end-group -o $@

$(COMPAT_LINKS): | $(BUILD)/bin/elf-sym
	@mkdir -p $(@D)
	$(call say,LN)ln -sf ../bin/elf-sym $@

$(BUILD)/man/%: man/%.scd man/tidy.awk
	@mkdir -p $(@D) $(BUILD)/obj
	$(call say,SCDOC)scdoc <$< >$(BUILD)/obj/$*.roff && awk -f man/tidy.awk $(BUILD)/obj/$*.roff >$@

# Calls $(1) with a mode, a file and a folder, for each file that is installed.
each_installed = \
	$(foreach file,$(PROGRAMS),$(call $(1),755,$(file),$(BINDIR))) \
	$(foreach file,$(MAN_PAGES),$(call $(1),644,$(file),$(MANDIR)/man$(subst .,,$(suffix $(file))))) \
	$(foreach file,$(wildcard completions/bash/*),$(call $(1),644,$(file),$(BASHDIR))) \
	$(foreach file,$(wildcard completions/zsh/*),$(call $(1),644,$(file),$(ZSHDIR))) \
	$(foreach file,$(wildcard completions/fish/*),$(call $(1),644,$(file),$(FISHDIR)))

install_file = $(INSTALL) -D -m $(1) $(2) '$(DESTDIR)$(3)/$(notdir $(2))' &&
remove_file = rm -f '$(DESTDIR)$(3)/$(notdir $(2))' &&

install: all install-library
	$(call say,COPY)$(call each_installed,install_file) $(INSTALL) -d '$(DESTDIR)$(COMPATDIR)'
	@for name in $(COMPAT_NAMES); do \
		ln -sfr '$(DESTDIR)$(BINDIR)/elf-sym' '$(DESTDIR)$(COMPATDIR)/'$$name || exit; done

uninstall: uninstall-library
	$(call say,RM)$(call each_installed,remove_file) rm -f $(COMPAT_NAMES:%='$(DESTDIR)$(COMPATDIR)/%')
	@[ ! -d '$(DESTDIR)$(COMPATDIR)' ] || rmdir '$(DESTDIR)$(COMPATDIR)'

# The same commit always gives the same bytes.
dist:
	@mkdir -p $(BUILD)
	git show HEAD:rpm/elfbox.spec.in | sed '/^Version:/s/@VERSION@/$(VERSION)/' >$(BUILD)/elfbox.spec
	git -c tar.umask=022 archive --prefix=elfbox-$(VERSION)/ --add-file=$(BUILD)/elfbox.spec \
		-o $(BUILD)/elfbox-$(VERSION).tar HEAD
	gzip -9nf $(BUILD)/elfbox-$(VERSION).tar

rpm: dist
	rpmbuild -ta --define '_topdir $(abspath $(BUILD))/rpm' $(RPMBUILD_FLAGS) $(BUILD)/elfbox-$(VERSION).tar.gz

help:
	@sed -n '2,/^$$/s/^# \?//p' Makefile

clean:
	rm -rf $(BUILD)

include libcommon/api/rules.mk
include tests/rules.mk

-include $(wildcard $(BUILD)/obj/*/*.d $(BUILD)/obj/*/*/*.d)

endif
