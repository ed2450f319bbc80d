# An ACP agent small enough to run by the thousand. The prompt `stream` makes it send 50 chunks a second until cancelled.
modes='{"currentModeId":"ask","availableModes":[{"id":"ask","name":"ask"},{"id":"edit","name":"edit"}]}'
chunk='{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"a token "}}}}'

stream() {
  local due=${EPOCHREALTIME/./} wait
  until read -r -t 0; do
    echo "$chunk"
    ((due += 20000, wait = due - ${EPOCHREALTIME/./}))
    # Reading from a pipe that nobody writes to is a sleep without a process.
    ((wait > 0)) && printf -v wait '0.%06d' "$wait" && read -r -t "$wait" -u "$silence"
  done
}

while IFS= read -r line; do
  [[ $line =~ \"id\":(\"[^\"]*\") ]] || continue
  id=${BASH_REMATCH[1]}
  case $line in
    *'"initialize"'*) result='{"protocolVersion":1}' ;;
    *'"session/new"'*) result='{"sessionId":"s","modes":'$modes'}' ;;
    *'"text":"stream"'*) exec {silence}<> <(:); stream; result='{"stopReason":"cancelled"}' ;;
    *'"session/prompt"'*) result='{"stopReason":"end_turn"}' ;;
    *) result='{}' ;;
  esac
  echo '{"jsonrpc":"2.0","id":'"$id"',"result":'"$result"'}'
done
