# shellcheck shell=bash
# Completion for gbctl. Commands and options come from its help, and names from the daemon.

# The first column of a listing.
_gbctl_names() {
    "${ask[@]}" "$@" 2>/dev/null | awk 'NR > 1 && NF == 0 { exit } NR > 1 { print $1 }'
}

# Readline replaces only what follows the last "=" or ":".
_gbctl_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$word")
    COMPREPLY=("${COMPREPLY[@]#"${word%"${word##*:}"}"}")
}

_gbctl_files() {
    local path=${word##*[=:]}
    if [[ $path != @* ]]; then
        compopt -o filenames 2>/dev/null
        mapfile -t COMPREPLY < <(compgen -f -- "$path")
        return
    fi
    mapfile -t COMPREPLY < <(compgen -f -- "${path#@}" | while IFS= read -r path; do
        [ ! -d "$path" ] || path+=/
        printf '@%q\n' "$path"
    done)
    [[ ${COMPREPLY[0]-} != */ ]] || compopt -o nospace 2>/dev/null
}

_gbctl_option_value() {
    case $1 in
    --device | --exclude) _gbctl_offer "$(_gbctl_names devices)" ;;
    *) [[ $help != *" $1"@( |, --+([a-z-]) )?(NAME=)FILE* ]] || _gbctl_files ;;
    esac
}

_gbctl_operand() {
    local kinds repeated=
    read -ra kinds <<<"${usage#*'[OPTION]...'}"
    [[ $usage != *[[:upper:]]... ]] || repeated=${kinds[-1]}
    case ${kinds[${#operands[@]}]-$repeated} in
    ID) _gbctl_offer "$(_gbctl_names kernel list)" ;;
    NAME) _gbctl_offer "$(_gbctl_names buffer list)" ;;
    NAME=*)
        if [[ $word = *=@* ]]; then
            _gbctl_files
        elif [[ $word != *=* && ${kinds[0]} = ID ]]; then
            _gbctl_offer "$("${ask[@]}" kernel show "${operands[0]}" 2>/dev/null |
                awk '$1 == "arg" { sub(/:.*/, "=", $2); print $2 }')"
            compopt -o nospace 2>/dev/null
        fi
        ;;
    FILE* | ARG*) _gbctl_files ;;
    esac
}

_gbctl() {
    local line=${COMP_LINE:0:COMP_POINT} words word='' option='' command=() operands=() help usage
    # Not COMP_WORDS, which is also split at "=" and ":".
    read -ra words <<<"$line"
    [[ $line = *[[:space:]] ]] || { word=${words[-1]} && unset 'words[-1]'; }
    local program=${words[0]/#\~\//$HOME/} each
    local ask=("$program" --timeout 1s)
    help=$("$program" --help 2>/dev/null) usage=${help%%$'\n'*}

    for each in "${words[@]:1}"; do
        if [ -n "$option" ]; then
            [[ $option != --@(url|*-file|server-name) ]] || ask+=("$option" "$each")
            option=
        elif [[ $each = --url=* ]]; then
            ask+=("$each")
        elif [[ $each = -* ]]; then
            [[ $help != *" $each"@( |, --+([a-z-]) )[[:upper:]]* ]] || option=$each
        elif [[ $usage = *COMMAND ]]; then
            command+=("$each")
            help=$("$program" "${command[@]}" --help 2>/dev/null) usage=${help%%$'\n'*}
        else
            operands+=("$each")
        fi
    done

    COMPREPLY=()
    if [ -n "$option" ]; then
        _gbctl_option_value "$option"
    elif [[ $word = -* ]]; then
        _gbctl_offer "$(sed -nE 's/^  (-., )?(--[a-z-]+).*/\2/p' <<<"$help")"
    elif [[ $usage = *COMMAND ]]; then
        _gbctl_offer "$(awk -v n=$((${#command[@]} + 1)) \
            '/^commands:/, /^$/ { if (/^  [a-z]/ && !seen[$n]++) print $n }' <<<"$help")"
    else
        _gbctl_operand
    fi
}

complete -F _gbctl gbctl
