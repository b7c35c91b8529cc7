# shellcheck shell=bash
# Completion of berth for bash. berth names the candidates, and its last line says whether files fit.

_berth() {
    local words=() lines i
    # bash splits --flag=VALUE and HOST:PORT into three words each.
    for ((i = 1; i <= COMP_CWORD; i++)); do
        if ((i > 1)) && [[ ${COMP_WORDS[i]} == [=:] || ${COMP_WORDS[i - 1]} == [=:] ]]; then
            words[-1]+=${COMP_WORDS[i]}
        elif ((i == COMP_CWORD)); then
            words+=("$2")
        else
            words+=("${COMP_WORDS[i]}")
        fi
    done
    mapfile -t lines < <("${1/#\~\//$HOME/}" __complete "${words[@]}" 2>/dev/null)
    ((${#lines[@]})) || return
    case ${lines[-1]} in
    :0) compopt -o default ;;
    :16) compopt -o dirnames ;;
    esac
    unset 'lines[-1]'
    COMPREPLY=("${lines[@]%%$'\t'*}")
}

complete -F _berth berth
