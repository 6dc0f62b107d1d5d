/*
 * Names and paths from a binary stay text: they cannot move a terminal's cursor, forge a record, or
 * break the JSON around them. Everything that we print from a file goes through here.
 */
#pragma once

#include "base/buffer.h"

/* Appends the text with control characters, bidirectional ones too, and invalid UTF-8 written as
 * \n, \t, \r or \xNN. */
void escape_text(struct buffer *out, struct text text);

/* Undoes escape_text(). The caller frees the result. */
char *unescape_text(struct text text);

/* Appends a JSON string, with its quotes. Invalid UTF-8 becomes U+FFFD. */
void escape_json(struct buffer *out, struct text text);

/* As escape_text(), and then for XML's text or a value in double quotes. */
void escape_xml(struct buffer *out, struct text text);

/* The size of the valid UTF-8 character that a non-empty text starts with, or 0. */
size_t utf8_character_size(struct text text);
