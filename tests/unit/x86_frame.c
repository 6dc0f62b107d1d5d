/* Following x86 code with no CFI. The right answer is the compiler's CFI for the C library. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "arch/x86_decode.h"
#include "arch/x86_frame.h"
#include "debuginfo/frame_rules.h"

struct score {
    size_t right, wrong;
};

struct survey {
    struct elf_file *elf;
    struct frame_rules *rules;
    size_t functions, undecoded, calls;
    struct score named, unnamed;
};

static void add_score(struct score *score, struct x86_frame frame, const struct frame_row *row)
{
    const struct unwind_abi *abi = &unwind_x86_64;
    struct rule fp = row->registers[abi->fp];

    /* Where the two count from different registers, they cannot be compared. */
    if (!frame.cfa_offset || frame.cfa_is_from_fp != (row->cfa.base == abi->fp))
        return;

    if (frame.cfa_offset == row->cfa.offset &&
        frame.saved_fp == (fp.kind == RULE_AT_OFFSET ? fp.offset : 0))
        score->right++;
    else
        score->wrong++;
}

static void survey_function(void *argument, uint64_t start, uint64_t end)
{
    struct survey *survey = argument;
    struct span bytes = span_part(elf_bytes_from(survey->elf, start), 0, end - start);
    struct x86_instruction instruction;
    struct frame_row row;
    size_t before = elf_bytes_from(survey->elf, start - 4096).size > 4096 ? 4096 : 0;
    size_t at = 0;

    if (!frame_rules_find(survey->rules, start, &row) || row.cfa.kind != RULE_IN_REGISTER ||
        row.cfa.offset != 8)
        return;

    while (at < bytes.size && x86_decode(span_from(bytes, at), true, &instruction)) {
        at += instruction.size;
        if (instruction.opcode != 0xe8 || !frame_rules_find(survey->rules, start + at - 1, &row) ||
            row.cfa.kind != RULE_IN_REGISTER)
            continue;

        struct x86_code code = {bytes, at, true, true};
        struct x86_code unbounded = {elf_bytes_from(survey->elf, start - before), before + at, true,
                                     true, true};

        survey->calls++;
        add_score(&survey->named, x86_frame_by_prologue(code), &row);

        struct x86_frame frame = x86_frame_by_epilogue(unbounded);

        add_score(&survey->unnamed,
                  frame.cfa_offset ? frame : x86_frame_by_likely_prologue(unbounded), &row);
    }

    survey->functions++;
    survey->undecoded += at != bytes.size;
}

static void the_flow_agrees_with_the_cfi_at_the_c_library_s_calls(void **state)
{
    struct survey survey = {0};
    struct error error;
    Dl_info library;

    (void)state;
    assert_true(dladdr(dlsym(RTLD_DEFAULT, "getenv"), &library));
    survey.elf = elf_file_open(library.dli_fname, &error);
    assert_non_null(survey.elf);

    survey.rules = frame_rules_open(survey.elf);
    if (survey.elf->layout.machine == EM_X86_64)
        frame_rules_visit(survey.rules, survey_function, &survey);
    frame_rules_close(survey.rules);
    elf_file_close(survey.elf);

    /* Another machine's library, or one that has no CFI. */
    if (survey.calls < 1000)
        skip();

    printf("# %zu functions, %zu not decoded; of %zu calls, with symbols %zu right and %zu wrong, "
           "without %zu right and %zu wrong\n",
           survey.functions, survey.undecoded, survey.calls, survey.named.right, survey.named.wrong,
           survey.unnamed.right, survey.unnamed.wrong);

    assert_true(survey.undecoded * 500 <= survey.functions);
    assert_true(survey.named.wrong * 500 <= survey.calls);
    assert_true(survey.unnamed.wrong * 100 <= survey.calls);
    assert_true(survey.named.right + survey.unnamed.right > survey.calls / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_flow_agrees_with_the_cfi_at_the_c_library_s_calls),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
