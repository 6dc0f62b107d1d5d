# shellcheck shell=bash
# What the benchmarks share: timing, and rows of the table.

# The best time of a command, in seconds. Other work on the machine can only add to it.
best_time() { # RUNS COMMAND [HYPERFINE-OPTION...]
    hyperfine --style none --runs "$1" --export-json times.json "${@:3}" "$2" >/dev/null 2>times.log ||
        { cat times.log >&2 && return 1; }
    jq '.results[0].min' times.json
}

# A shared machine's speed drifts, so we and the peers take turns, and ${best[KEY]} keeps the best.
declare -A best
keep_least() { # KEY SECONDS
    best[$1]=$(jq -n "[$2, ${best[$1]:-$2}] | min")
}

keep_best() { # KEY RUNS COMMAND [HYPERFINE-OPTION...]
    local time
    time=$(best_time "${@:2}")
    keep_least "$1" "$time"
}

# Building and storing a whole index, which is what a batch of over a thousand addresses does first.
keep_whole_build() { # KEY LIST FILE
    head -n 1024 "$2" >batch.addr
    keep_best "$1" 1 "elf-sym -e $3 <batch.addr" --prepare "rm -rf $ELFBOX_CACHE"
}

# With an empty cache, one address at a time, and for long enough to outlast the building of an index.
keep_slowest_reply() { # KEY LIST COMMAND...
    local times
    rm -rf "$ELFBOX_CACHE"
    times=$("$(dirname "$0")/one_by_one.py" "$2" 20000 "${@:3}")
    keep_least "$1" "${times#* }"
    keep_least "$1-first" "${times% *}"
}

# The peak resident memory of a command, in bytes.
peak_memory() { # COMMAND
    /usr/bin/time -f %M -o memory.txt bash -c "exec $1" >/dev/null 2>&1 || true
    echo $(($(tail -n 1 memory.txt) * 1024))
}

# Prints a row. UNIT is s or B. RULE is `faster` (the peer's figure is at least TARGET times ours)
# or `within` (ours is at most TARGET times the peer's). A TARGET of - sets none.
row() { # WORK OURS PEER-NAME PEER UNIT RULE TARGET
    awk -v work="$1" -v ours="$2" -v name="$3" -v peer="$4" -v unit="$5" -v rule="$6" -v target="$7" '
        function shown(figure) {
            if (unit == "B")
                return sprintf(figure < 1e8 ? "%.3g MB" : "%.0f MB", figure / 1e6)
            return figure < 1 ? sprintf("%.3g ms", figure * 1000) : sprintf("%.3g s", figure)
        }

        BEGIN {
            faster = rule == "faster"
            ratio = faster ? peer / ours : ours / peer
            goal = target == "-" ? "" : faster ? target "× faster" : "at most " target "×"
            if (goal && (faster ? ratio < target : ratio > target))
                goal = goal ": missed"

            printf "%s\t%s\t%s %s\t" (ratio < 100 ? "%.3g" : "%.0f") "×%s\t%s\n", work, shown(ours),
                name, shown(peer), ratio, faster ? " faster" : "", goal
        }'
}
