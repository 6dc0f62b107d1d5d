#include "compat/llvm_request.h"

#include "compat/llvm_options.h"

bool llvm_is_build_id(struct text text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (hex_digit_value(text.data[i]) < 0)
            return false;
    }
    return text.size > 0;
}

/* Empty when a quote is not closed. */
static struct text take_module(struct text *line)
{
    *line = text_trim(*line);

    if (!text_starts_with(*line, "\"") && !text_starts_with(*line, "'"))
        return text_take_word(line);

    char quote = line->data[0];

    *line = text_skip(*line, 1);
    return line->size && memchr(line->data, quote, line->size) ? text_take_field(line, quote)
                                                               : text_of("");
}

static const char *parse_prefixed_module(struct text *line, bool is_build_id,
                                         struct llvm_request *request)
{
    *line = text_trim(*line);

    if (text_starts_with(*line, "FILE:") || text_starts_with(*line, "BUILDID:"))
        return "duplicate input file specification prefix";
    if (line->size == 0)
        return is_build_id ? "must be followed by a hash" : "must be followed by an input file";
    if (request->module.data)
        return "input file has already been specified";

    struct text module = take_module(line);

    if (module.size == 0)
        return "unbalanced quotes in input file name";
    if (is_build_id && !llvm_is_build_id(module))
        return "wrong format of build-id";

    request->module = module;
    request->by_build_id = is_build_id;
    return NULL;
}

static const char *parse_module(struct text *line, struct llvm_request *request)
{
    *line = text_trim(*line);

    if (text_take_prefix(line, "FILE:"))
        return parse_prefixed_module(line, false, request);
    if (text_take_prefix(line, "BUILDID:"))
        return parse_prefixed_module(line, true, request);

    if (!request->module.data)
        request->module = take_module(line);
    return request->module.size ? NULL : "no input filename has been specified";
}

static bool parse_address(struct text word, uint64_t *address)
{
    if (!llvm_settings.is_addr2line)
        return text_parse_c_number(word, address);

    if (text_starts_with(word, "+0x") || text_starts_with(word, "+0X"))
        word = text_skip(word, 1);
    return text_parse_hex(word, address);
}

static const char *parse_place(struct text line, struct llvm_request *request)
{
    request->place = text_trim(line);

    struct text word = text_take_word(&line);

    if (word.size == 0)
        return "no module offset has been specified";

    request->has_address = parse_address(word, &request->address);
    if (request->has_address)
        return NULL;
    if (word.data[0] >= '0' && word.data[0] <= '9')
        return "expected a number as module offset";

    /* A "+" without a number is part of the name, as in "operator+". */
    const char *plus = memrchr(word.data + 1, '+', word.size - 1);
    size_t name_size = plus ? (size_t)(plus - word.data) : word.size;

    request->symbol = text_head(word, name_size);
    if (!text_parse_c_number(text_skip(word, name_size + 1), &request->offset)) {
        request->symbol = word;
        request->offset = 0;
    }
    return NULL;
}

const char *llvm_parse_request(struct text line, struct llvm_request *request)
{
    *request = (struct llvm_request){
        .module = text_of(llvm_settings.file ? llvm_settings.file : llvm_settings.build_id),
        .by_build_id = llvm_settings.build_id != NULL,
    };

    if (text_take_prefix(&line, "DATA "))
        request->command = LLVM_DATA;
    else if (text_take_prefix(&line, "FRAME "))
        request->command = LLVM_FRAME;
    else
        text_take_prefix(&line, "CODE ");

    const char *fault = parse_module(&line, request);

    if (!fault)
        fault = parse_place(line, request);
    if (fault)
        request->command = LLVM_CODE;
    return fault;
}
