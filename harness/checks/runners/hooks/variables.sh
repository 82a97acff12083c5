# The variables that load the hooks into Python and Node.js.
case ${PYTHONPATH-} in
    "$HARNESS_HOOKS/python"*) ;;
    *) export PYTHONPATH="$HARNESS_HOOKS/python${PYTHONPATH:+:$PYTHONPATH}" ;;
esac
case ${NODE_OPTIONS-} in
    *"$HARNESS_HOOKS"*) ;;
    *) export NODE_OPTIONS="--require \"$HARNESS_HOOKS/node_modules/preload.cjs\"${NODE_OPTIONS:+ $NODE_OPTIONS}" ;;
esac
