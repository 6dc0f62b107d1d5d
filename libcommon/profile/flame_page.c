#include "profile/flame_page.h"

#include "base/escape.h"
#include "profile/flame_boxes.h"

EMBED_TEXT(flame_page_markup, WEB_FILE("page.html"));
EMBED_TEXT(flame_page_style, WEB_FILE("page.css"));
EMBED_TEXT(flame_page_script, WEB_FILE("profile.js") WEB_FILE("boxes.js") WEB_FILE("graph.js")
                                  WEB_FILE("table.js") WEB_FILE("details.js") WEB_FILE("page.js"));

static void add_summary(struct buffer *out, const struct profile_set *set)
{
    CLEANUP(buffer_deinit) struct buffer summary = {0};

    profile_set_describe(set, AFTER, &summary);
    if (set->profiles[BEFORE]) {
        buffer_add_string(&summary, "; before: ");
        profile_set_describe(set, BEFORE, &summary);
    }
    escape_xml(out, buffer_text(&summary));
}

static void add_notes(struct buffer *out, const struct string_list *notes)
{
    for (size_t i = 0; i < notes->count; i++) {
        buffer_add_string(out, "<li>");
        escape_xml(out, text_of(notes->items[i]));
        buffer_add_string(out, "</li>");
    }
}

void flame_page_write(const struct call_tree *tree, const char *title,
                      const struct string_list *notes, struct buffer *out)
{
    CLEANUP(flame_boxes_deinit) struct flame_boxes boxes;

    flame_boxes_init(&boxes, tree);

    for (struct text rest = text_of(flame_page_markup); rest.size;) {
        buffer_add_text(out, text_take_field(&rest, '@'));

        struct text blank = text_take_field(&rest, '@');

        if (text_is(blank, "title"))
            escape_xml(out, text_of(title));
        else if (text_is(blank, "summary"))
            add_summary(out, tree->set);
        else if (text_is(blank, "notes"))
            add_notes(out, notes);
        else if (text_is(blank, "profile"))
            flame_boxes_write(&boxes, out);
        else if (text_is(blank, "style"))
            buffer_add_string(out, flame_page_style);
        else if (text_is(blank, "script"))
            buffer_add_string(out, flame_page_script);
    }
}
