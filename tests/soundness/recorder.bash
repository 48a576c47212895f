# Read by bash before each script. With PATH empty, every program is this stub, which records how it was started.
command_not_found_handle() {
    set +euxa
    enable echo printf
    local exported= record line
    [[ ${x+set} && ${x@a} == *x* ]] && exported+=x
    [[ ${y+set} && ${y@a} == *x* ]] && exported+=y
    printf -v record '%s\x1f' "$(pwd -P)" "$exported" "$@"
    # One line, so that it is one write however many stubs run at once.
    printf '%s\n' "${record//$'\n'/$'\x1e'}" >>"$RECORD"
    case $1 in
        echo) echo "${@:2}" ;;
        cat) while IFS= read -r line; do printf '%s\n' "$line"; done ;;
        count) echo 7 ;;
        say) echo '-v a[$(hidden)] *' ;;
        subscript) echo 'a[$(hidden)]' ;;
        no | false) return 1 ;;
    esac
    return 0
}
enable -n echo printf true false
trap wait EXIT
