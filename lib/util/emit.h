/* Writes JSON or CSV by the same calls, and puts the commas in.
 *
 * In CSV an object is a row and keys are left out; a list is one cell, with spaces between its
 * items, which must need no quotes. */
#ifndef TPK_UTIL_EMIT_H
#define TPK_UTIL_EMIT_H

#include "util/text.h"

/* Set the first two members, and leave the rest zero. */
typedef struct tpk_emitter {
    tpk_buffer *text;
    bool is_json;
    bool follows_value; /* so a separator is due */
    bool uses_spaces;   /* as that separator */
} tpk_emitter;

/* Untrusted text as a JSON string, or as a CSV cell in which control characters become '?' and an
 * apostrophe goes before what a spreadsheet would take for a formula. */
void tpk_put_json_text(tpk_buffer *text, const void *data, size_t size);
void tpk_put_csv_cell(tpk_buffer *text, const void *data, size_t size);

/* Starts a value that the caller appends to the returned buffer. */
static inline tpk_buffer *tpk_emit_raw(tpk_emitter *out)
{
    if (out->follows_value) {
        tpk_put_byte(out->text, out->uses_spaces ? ' ' : ',');
    }
    out->follows_value = true;
    return out->text;
}

/* The same, faster, for a value of up to `most` bytes that tpk_emit_done() then ends; or NULL. */
static inline char *tpk_emit_room(tpk_emitter *out, size_t most)
{
    const char separator = out->uses_spaces ? ' ' : ',';
    const bool is_due = out->follows_value;
    char *room = (char *)tpk_buffer_reserve(out->text, most + 1);
    out->follows_value = true;
    if (room == NULL) {
        return NULL;
    }
    *room = separator;
    return room + is_due;
}

static inline void tpk_emit_done(tpk_emitter *out, const char *end)
{
    out->text->size = (size_t)(end - (const char *)out->text->data);
}

/* `bracket` is '{' or '['; for closing, '}' or ']'. */
static inline void tpk_emit_open(tpk_emitter *out, char bracket)
{
    if (out->is_json) {
        tpk_put_byte(tpk_emit_raw(out), (uint8_t)bracket);
    } else if (bracket == '[') {
        tpk_emit_raw(out);
        out->uses_spaces = true;
    }
    out->follows_value = false;
}

static inline void tpk_emit_close(tpk_emitter *out, char bracket)
{
    if (out->is_json || bracket == '}') {
        tpk_put_byte(out->text, out->is_json ? (uint8_t)bracket : '\n');
    }
    out->follows_value = out->is_json || bracket == ']';
    out->uses_spaces = false;
}

/* Starts a new line of JSON for the next value; nothing in CSV. */
void tpk_emit_break(tpk_emitter *out);

/* Names the next value. The first takes one of our own words, which needs no escapes. */
void tpk_emit_key(tpk_emitter *out, const char *word);
void tpk_emit_text_key(tpk_emitter *out, const char *text);

static inline void tpk_emit_number(tpk_emitter *out, uint64_t value)
{
    char *room = tpk_emit_room(out, TPK_DIGITS_ROOM);
    if (room != NULL) {
        tpk_emit_done(out, tpk_print_decimal(room, value));
    }
}

void tpk_emit_signed(tpk_emitter *out, int64_t value);
/* With "0x" and at least `digits`. It is a string in JSON, whose readers round large numbers. */
void tpk_emit_hex(tpk_emitter *out, uint64_t value, unsigned digits);
void tpk_emit_hex_list(tpk_emitter *out, const uint64_t *values, size_t count); /* items only */
/* With digits enough to read back the same double; absent if it is not finite. */
void tpk_emit_double(tpk_emitter *out, double value);
void tpk_emit_bool(tpk_emitter *out, bool value);
void tpk_emit_absent(tpk_emitter *out);                 /* null, or an empty cell */
void tpk_emit_word(tpk_emitter *out, const char *word); /* one of our own */
void tpk_emit_text(tpk_emitter *out, const char *text); /* untrusted; NULL is absent */

/* A key and its value, or the start of its value. */
#define tpk_emit_open_as(out, key, bracket) (tpk_emit_key(out, key), tpk_emit_open(out, bracket))
#define tpk_emit_number_as(out, key, value) (tpk_emit_key(out, key), tpk_emit_number(out, value))
#define tpk_emit_double_as(out, key, value) (tpk_emit_key(out, key), tpk_emit_double(out, value))
#define tpk_emit_text_as(out, key, text) (tpk_emit_key(out, key), tpk_emit_text(out, text))

#endif
