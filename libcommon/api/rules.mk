# libelfbox: the objects that the commands link, behind the public calls. The top Makefile includes this.

LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
PKGCONFIGDIR ?= $(LIBDIR)/pkgconfig
OBJCOPY ?= objcopy

SONAME = libelfbox.so.0
SHARED_LIBRARY = $(BUILD)/lib/libelfbox.so.$(VERSION)
STATIC_LIBRARY = $(BUILD)/lib/libelfbox.a
FETCH_HELPER = $(BUILD)/lib/libelfbox0/fetch
API_OBJECTS = $(call objects,libcommon/api/*.c)
API_MAP = libcommon/api/libelfbox.map
API_NAMES = $(shell sed -n 's/^ *\(elfbox_.*\);/\1/p' $(API_MAP))

# Each before those that it needs, as a static link wants them. libiberty is folded in.
# musl leaves makecontext() to libucontext.
CONTEXT_LIBS = $(if $(findstring musl,$(shell $(CC) -dumpmachine)),-lucontext)
API_LIBS = -lbpf -ldw -lelf -ldeflate -lzstd -llzma -llz4 -lbz2 -lz -lunistring $(CONTEXT_LIBS) -ldl -pthread

.PHONY: library install-library uninstall-library abi FORCE

all: library
library: $(SHARED_LIBRARY) $(STATIC_LIBRARY) $(FETCH_HELPER)

$(SHARED_LIBRARY): $(API_OBJECTS) $(LIBRARY) $(API_MAP)
	@mkdir -p $(@D)
	$(call say,LINK)$(LINK) -shared -Wl,-soname,$(SONAME),--version-script=$(API_MAP),-z,nodelete \
		$(if $(filter -fsanitize%,$(CFLAGS)),,-z defs) \
		$(API_OBJECTS) $(LIBRARY) -liberty $(API_LIBS) $(LDLIBS) -o $@
	@ln -sf $(@F) $(@D)/$(SONAME) && ln -sf $(SONAME) $(@D)/libelfbox.so

# One object, in which every name but the public ones is local, so that none can clash with the host's.
$(STATIC_LIBRARY): $(API_OBJECTS) $(LIBRARY) $(API_MAP)
	@mkdir -p $(@D)
	$(call say,AR)$(CC) -r -nostdlib -Wl,--gc-sections,--force-group-allocation $(API_NAMES:%=-u %) \
		$(if $(filter -flto%,$(CFLAGS)),$(CFLAGS) -flinker-output=nolto-rel) \
		$(API_OBJECTS) $(LIBRARY) -liberty -o $(BUILD)/obj/elfbox.o
	@$(OBJCOPY) $(API_NAMES:%=-G %) $(BUILD)/obj/elfbox.o
	@rm -f $@ && $(AR) qcsD $@ $(BUILD)/obj/elfbox.o

$(FETCH_HELPER): $(BUILD)/obj/tools/fetch_helper.o $(LIBRARY)
	@mkdir -p $(@D)
	$(call say,LINK)$(LINK) $^ $(LIBS) -o $@

# A program that links the static library finds the helper by this path.
$(BUILD)/obj/libdir: FORCE
	@mkdir -p $(@D) && echo '$(LIBDIR)' | cmp -s - $@ || echo '$(LIBDIR)' >$@
$(BUILD)/obj/libcommon/api/fetch.o: $(BUILD)/obj/libdir
$(BUILD)/obj/libcommon/api/fetch.o: OUR_CPPFLAGS += -DELFBOX_LIBDIR='"$(LIBDIR)"'

install-library: library
	$(call say,COPY)$(call install_file,644,libcommon/api/elfbox.h,$(INCLUDEDIR)) \
		$(call install_file,755,$(SHARED_LIBRARY),$(LIBDIR)) \
		$(call install_file,644,$(STATIC_LIBRARY),$(LIBDIR)) \
		$(call install_file,755,$(FETCH_HELPER),$(LIBDIR)/libelfbox0) \
		$(INSTALL) -d '$(DESTDIR)$(PKGCONFIGDIR)'
	@ln -sf $(notdir $(SHARED_LIBRARY)) '$(DESTDIR)$(LIBDIR)/$(SONAME)'
	@ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libelfbox.so'
	@sed 's|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(VERSION)|; s|@LIBS@|$(API_LIBS)|' libcommon/api/elfbox.pc.in | \
		sed 's|@LIBDIR@|$(LIBDIR:$(PREFIX)/%=$${prefix}/%)|; s|@INCLUDEDIR@|$(INCLUDEDIR:$(PREFIX)/%=$${prefix}/%)|' | \
		$(INSTALL) -m 644 /dev/stdin '$(DESTDIR)$(PKGCONFIGDIR)/elfbox.pc'

uninstall-library:
	$(call say,RM)rm -f '$(DESTDIR)$(INCLUDEDIR)/elfbox.h' '$(DESTDIR)$(PKGCONFIGDIR)/elfbox.pc' \
		$(foreach name,$(notdir $(SHARED_LIBRARY)) $(SONAME) libelfbox.so libelfbox.a libelfbox0/fetch,\
			'$(DESTDIR)$(LIBDIR)/$(name)')
	@[ ! -d '$(DESTDIR)$(LIBDIR)/libelfbox0' ] || rmdir '$(DESTDIR)$(LIBDIR)/libelfbox0'

# Stores the ABI that tests/cli/library.bats holds later builds to. Under one soname, the only changes
# to store are new calls, new enumerators, and members at the end of a struct.
ABI_FILE = libcommon/api/libelfbox.abi
abi: library
	abidw --exported-interfaces-only --header-file libcommon/api/elfbox.h --drop-private-types \
		--no-corpus-path --no-comp-dir-path --no-show-locs --no-elf-needed --no-architecture \
		--out-file $(ABI_FILE) $(SHARED_LIBRARY)
