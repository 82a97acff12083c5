# Sourced in front of a check: `. on.sh CHECKOUT REPORT [go-on]`. It prints nothing, and never fails.
export HARNESS_HOOKS=${BASH_SOURCE[0]%/*} HARNESS_REPORT=$2 HARNESS_GO_ON=${3-}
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
if [[ $HARNESS_GO_ON ]]; then export MAKEFLAGS="${MAKEFLAGS-} -k"; fi
unset __place
