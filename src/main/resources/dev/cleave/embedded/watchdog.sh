# Runs a server, and lives exactly as long as it does. Each line of standard input names a signal to send it.
# However the JVM dies, the kernel closes that input, and the server is shut down.
trap '' HUP INT TERM
exec 3<&0
"$@" 3<&- &
server=$!
{
    while read -r signal; do kill -s "$signal" "$server"; done
    # Repeated, because a server that has only just started ignores the signal.
    while kill -s INT "$server"; do sleep 0.2; done
} <&3 2>/dev/null &
reader=$!
wait "$server"
status=$?
kill -s KILL "$reader"
wait "$reader" 2>/dev/null
exit "$status"
