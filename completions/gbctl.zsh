#compdef gbctl
# Commands and options come from gbctl's help, and names from the daemon.

local program=${~words[1]} each option help usage
local -a ask=($program --timeout 1s) command operands found kinds expl

_gbctl_read_help() {
    help=$($program $command --help 2>/dev/null)
    usage=${help%%$'\n'*}
}

# _gbctl_names DESCRIPTION COMMAND...: offers the first column of a listing.
_gbctl_names() {
    found=(${(f)"$($ask $@[2,-1] 2>/dev/null | awk 'NR > 1 && NF == 0 { exit } NR > 1 { print $1 }')"})
    _wanted names expl $1 compadd -a found
}

_gbctl_read_help
for each in ${(Q)words[2,CURRENT-1]}; do
    if [[ -n $option ]]; then
        [[ $option == --(url|*-file|server-name) ]] && ask+=($option $each)
        option=
    elif [[ $each == --url=* ]]; then
        ask+=($each)
    elif [[ $each == -* ]]; then
        [[ $help == *" $each"(|,\ --[a-z-]##)\ [A-Z]* ]] && option=$each
    elif [[ $usage == *COMMAND ]]; then
        command+=($each)
        _gbctl_read_help
    else
        operands+=($each)
    fi
done

if [[ $option == --(device|exclude) ]]; then
    _gbctl_names device devices
elif [[ -n $option ]]; then
    [[ $help == *" $option"(|,\ --[a-z-]##)\ (NAME=|)FILE* ]] || return
    compset -P '*='
    _files
elif [[ $PREFIX == -* ]]; then
    found=(${(f)"$(sed -nE 's/^  (-., )?(--[a-z-]+)( [A-Z][^ ]*)? */\2:/p' <<<$help)"})
    _describe option found
elif [[ $usage == *COMMAND ]]; then
    found=(${(f)"$(awk -v n=$(($#command + 1)) '/^commands:/, /^$/ {
        if (!/^  [a-z]/ || seen[$n]++) next
        print $n ($(n + 1) !~ /^[a-z]/ && match($0, / [A-Z][a-z]+ /) ? ":" substr($0, RSTART + 1) : "")
    }' <<<$help)"})
    _describe command found
else
    kinds=(${=usage#*\[OPTION\]...})
    case ${kinds[$#operands + 1]:-${(M)kinds[-1]:#*...}} in
    ID) _gbctl_names kernel kernel list ;;
    NAME) _gbctl_names buffer buffer list ;;
    NAME=*)
        if compset -P '*=@'; then
            _files
        elif [[ $PREFIX != *=* && $kinds[1] == ID ]]; then
            found=(${(f)"$($ask kernel show $operands[1] 2>/dev/null |
                sed -nE 's/^  arg +([^: ]+): */\1:/p')"})
            _describe argument found -S =
        fi
        ;;
    FILE*) _files ;;
    ARG*) compset -P '*:' && _files ;;
    esac
fi
