# Reads a configuration file and then a manual page, and prints the page with the file's sections,
# comments and keys in place of the line @KEYS@.

function add(text) { keys = keys text "\n" }

FNR != NR { printf "%s", ($0 == "@KEYS@" ? keys : $0 "\n"); next }

{ gsub(/\\/, "\\e"); was = kind; kind = "" }
/^\[/ { add(".SS " $0) }
keys == "" { next }
/^# / { kind = "comment"; add((was == kind ? "" : ".PP\n") "\\&" substr($0, 3)) }
/^#[a-z]/ { kind = "key"; add((was == kind ? ".br" : ".IP") "\n\\fB" substr($0, 2) "\\fR") }
