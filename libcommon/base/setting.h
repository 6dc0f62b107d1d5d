/*
 * A message may advise the user to give something, but only the front end knows what that is
 * called: a flag in a command, a member of a struct in the library. setting_name() asks it.
 */
#pragma once

enum setting {
    SETTING_FILE, /* the binary or kernel image that the question is about */
    SETTING_VMLINUX,
    SETTING_SEARCH,
    SETTING_DEBUG_DIR,
    SETTING_ROOT,
    SETTING_PID,
    SETTING_MAPS,
    SETTING_CORE,
    SETTING_PERF_MAP,
    SETTING_KALLSYMS,
    SETTING_SLIDE,
    SETTING_ANY_RELEASE,
    SETTING_FETCH,
    SETTING_FETCH_TIMEOUT,
    SETTING_REFETCH,
    SETTING_MAX_UNPACKED,
    SETTING_RECORD,
    SETTING_EXPECT,
    SETTING_VERBOSE,
    SETTING_COUNT,
};

const char *setting_name(enum setting setting);
