/*
 * What the library and its download helper say over the helper's standard input, a socket. Each
 * sends a list of fields and then closes its side. A field is one of these letters, a text and a
 * NUL.
 *
 * The request has the folder, the wait, the servers in order, and the files. The reply has the
 * messages, and then each server again, with an empty text.
 */
#pragma once

enum fetch_field {
    FIELD_DIRECTORY = 'c',
    FIELD_WAIT = 't',
    FIELD_POLICY = 'p', /* of the next server */
    FIELD_SERVER = 's',
    FIELD_WARNED_SERVER = 'S',
    FIELD_DROPPED_SERVER = 'x',
    FIELD_DEBUG_FILE = 'd',
    FIELD_EXECUTABLE = 'e',
    FIELD_NOTE = 'n',
    FIELD_WARNING = 'w',
};
