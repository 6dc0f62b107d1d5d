# Makes scdoc's output clean under `mandoc -Tlint`, and its options safe to copy from the page.

# A paragraph break is held back until something follows that needs it.
/^\.PP?$/ { break_due = !after_heading; next }
/^\.RE/ { print; next }
/^\.(TH|SH|SS)/ { break_due = 0 }
break_due { print ".PP"; break_due = 0 }
{ after_heading = /^\.(TH|SH|SS)/ }

/^\.TH/ { $2 = toupper($2); gsub(/\\-/, "-", $4) }
/^\.(nf|TS)/ { verbatim = 1 }
/^\.(fi|TE)/ { verbatim = 0 }
/^(\.|\\h)/ { print; next }

{
    gsub(/-/, "\\-")

    while (!verbatim && length($0) > 78 && match(substr($0, 1, 78), /.* /) && RLENGTH > 1) {
        print substr($0, 1, RLENGTH - 1)
        $0 = substr($0, RLENGTH + 1)
        sub(/^[.']/, "\\\\\\&&")
    }
    print
}
