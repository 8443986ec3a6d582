# Bash completion for Tracepack's commands. Options come from the command's own --help.

_tracepack_values() {
    case ${1##*/}:$2 in
    *:--to) echo tpk accelsim tracez gem5 gem5-text csv proto ;;
    *:--from) echo tpk accelsim tracez gem5 gem5-packet gem5-elastic gem5-inst gem5-text csv proto ;;
    *:--compress) echo xz ;;
    *:--gpu) echo v100 rtx2060 rtx3070 a100 h100 ;;
    tpk-dump:--format) echo pretty text json csv ;;
    tpk-analyze:--format) echo pretty json csv classic ;;
    tpk-sim:--format) echo pretty accelsim ;;
    tpk-analyze:*tpk-analyze) echo threads mix memory reuse ;;
    esac
}

_tracepack() {
    local words
    words=$(_tracepack_values "$1" "$3")
    if [[ $2 == -* ]]; then
        words=$("${1/#\~/$HOME}" --help 2>&1 | grep -oE -e '--[a-z][a-z0-9-]*' | sort -u)
    fi
    # With nothing to offer, bash completes file names.
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}

complete -o default -F _tracepack tpk-convert tpk-dump tpk-analyze tpk-sim
