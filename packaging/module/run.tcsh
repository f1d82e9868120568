( "$MUSTER_MODULE_CMD" $argv:q || echo '( exit 1 )' ) | source /dev/stdin
