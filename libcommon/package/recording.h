/* Makes the record of a binary, and holds a binary to one. Its symbols may be in its debug file. */
#pragma once

#include "package/record.h"
#include "package/set.h"

/* Fills an empty record. Release it even after a failure. */
bool record_binary(struct record *record, const char *path, const struct verify_settings *settings,
                   struct error *error);

/* Fills an empty set with the binary. It fails when that or the record cannot be used at all. */
bool verify_against_record(struct package_set *set, const char *record_path, const char *path,
                           struct error *error);
