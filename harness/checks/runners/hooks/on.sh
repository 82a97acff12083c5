# Sourced in front of a check: `. on.sh CHECKOUT REPORT [go-on] [lines] [junit] [tests-only]`. It prints nothing,
# and never fails. REPORT.asked tells the hooks what is wanted of them.
export HARNESS_HOOKS=${BASH_SOURCE[0]%/*} HARNESS_REPORT=$2
unset HARNESS_MEASURE HARNESS_WITHIN HARNESS_TESTS_ONLY
. "$HARNESS_HOOKS/variables.sh"
for __place in "$HARNESS_HOOKS"/bin/*; do
    if type -P "${__place##*/}" >/dev/null; then PATH=$__place:$PATH; fi
done
# A virtual environment's Python that is called by its path passes no shim, and may lose PYTHONPATH.
for __place in {"${VIRTUAL_ENV-}","$PWD/.venv","$PWD/venv"}/lib/python*/site-packages; do
    if [[ -w $__place && ! -L ${__place%/lib/*} && ( $__place == "$1"/* || $__place == "$HOME"/* ) ]]; then
        cp "$HARNESS_HOOKS/harness_hooks.pth" "$__place" 2>/dev/null || :
    fi
done
__read_junit() {
    [[ $(find "$__top" -name node_modules -prune -o -name '*.xml' -newer "$HARNESS_REPORT.asked" -print) ]] &&
        "$HARNESS_HOOKS/wrap-junit"
}
for __place in "${@:3}"; do
    case $__place in
        go-on) export MAKEFLAGS="${MAKEFLAGS-} -k" ;;
        lines) export HARNESS_MEASURE=$2 NODE_DISABLE_COMPILE_CACHE=1 ;;
        tests-only) export HARNESS_TESTS_ONLY=1 PATH=$HARNESS_HOOKS/readers:$PATH ;;
        junit) __top=$1; trap '__read_junit >/dev/null 2>&1 || :' EXIT ;;
    esac
done
unset __place
