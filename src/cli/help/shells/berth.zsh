#compdef berth
# Completion of berth for zsh. berth names the candidates, and its last line says whether files fit.

_berth() {
    local program=${${(Q)words[1]}/#\~\//$HOME/}
    local -a lines=(${(f)"$($program __complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
    compset -P 1 '-*='
    case $lines[-1] in
    :0) _files ;;
    :16) _files -/ ;;
    :4)
        lines=(${${lines[1,-2]}/$'\t'/:})
        _describe berth lines
        ;;
    esac
}

if [[ $funcstack[1] == _berth ]]; then # This file was found on $fpath, and not sourced.
    _berth "$@"
else
    compdef _berth berth
fi
