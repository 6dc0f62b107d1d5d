# shellcheck shell=bash disable=SC2154 # bats sets output
# What the tests of values share. The right values are in the comments of testbins/values.

VALUES=$TESTBINS/values

# Checks `core` against a source's comments. MARKS says which of =, ? and gnu must have a value.
# The first two must be right wherever they have one.
assert_values() { # SOURCE MARKS [OPTION...]
    local mark function name right pattern found count=0
    local -A values

    while IFS=$'\t' read -r name found; do
        [[ -v values[$name] ]] || values[$name]=$found
    done < <(elf-stack --core core --locals --json --short-names "${@:3}" | jq -r '.stack[].frames[]
        | (.function // "" | sub(".*::"; "")) as $function | (.arguments + .locals)[]?
        | "\($function) \(.name)\t\(.value // "missing: \(.reason)")"')

    while read -r mark function name right; do
        found=${values[$function $name]:-absent}
        [[ $2 == *"$mark"* || ($mark != gnu && $found != missing:* && $found != *'<optimized out>'*) ]] || continue

        # shellcheck disable=SC2001 # only * is to be special
        pattern=$(sed 's/[][?(\\]/\\&/g' <<<"$right")
        # shellcheck disable=SC2053
        [[ $found == $pattern ]] || fail "$function: $name is $found, not $right" || return
        ((++count))
    done < <(sed -nE 's,^ */\* (=|\?|gnu)> (.*) \*/$,\1 \2,p' "$VALUES/$1")

    ((count > 10))
}

# The functions of the first thread that are our own, with those of tail calls in brackets.
functions_with_tail_calls() { # [OPTION...]
    elf-stack --core core --json "$@" | jq -r '[.stack[] | (.tail_calls[]? | "[\(.frames[-1].function)]"),
        (.frames[-1].function // "" | select(test("^(step_|main$)")))] | join(" ") | gsub("step_"; "")'
}

build_tail_calls() { # COMPILER [FLAG...]
    need "$1"
    "$@" -O2 -g -DLIBRARY -shared -fPIC "$VALUES/tail.c" -o librelay.so
    "$@" -O2 -g "$VALUES/tail.c" -o app -L. -lrelay -Wl,-rpath,"$PWD"
}
