# Run it with the names of the phases that you want. With none it runs: stop promote consumers.
#
#   stop       takes the origins' subjects away
#   discard    DELETES each dead origin that holds the subjects; its servers erase its data when they return
#   promote    ends the mirrors, and gives them the origins' subjects and settings
#   consumers  makes the consumers
#   reverse    DELETES the old origins, and makes them mirrors of the promoted streams
#
# It needs the nats CLI, stops at the first refusal, and is safe to run twice.
set -eu

fail() {
  printf 'failover stopped: %s\n' "$1" >&2
  exit 1
}

# ask CONTEXT REQUEST BODY sets $reply. The CLI exits 0 on a refusal and on silence, so the reply itself must be read.
ask() {
  reply=$(printf '%s' "$3" | nats --context="$1" request --raw --no-templates --force-stdin "$2" 2>&1) || fail "$reply"
  compact=$(printf '%s' "$reply" | tr -d ' \n')
  case $compact in
  *'{"type":"io.nats.jetstream.'*) answer=${compact#*'{"type":"io.nats.jetstream.'} answer=${answer#*,} ;;
  *) answer='"error":silence' ;;
  esac
}

# send CONTEXT REQUEST BODY
send() {
  printf '%s: %s\n' "$1" "$2"
  ask "$@"
  case $answer in '"error":'*) fail "$2 at $1: ${reply:-no reply}" ;; esac
}

# look CONTEXT STREAM sets $role.
look() {
  ask "$1" "\$JS.API.STREAM.INFO.$2" ''
  case $answer in
  '"error":'*'"err_code":10059'*) role=absent ;;
  '"error":'*) role=silent ;;
  *'"mirror":{'*) role=mirror ;;
  *'"subjects":["_RETIRED.'*) role=stopped ;;
  *) role=active ;;
  esac
}

# due CONTEXT STREAM SEND_IF DONE_IF says whether a step is still to be sent. Both are lists of roles.
due() {
  look "$1" "$2"
  case " $3 " in *" $role "*) return 0 ;; esac
  case " $4 " in *" $role "*) return 1 ;; esac
  fail "$2 at $1 is $role, and this step needs it to be: $3"
}

# needs_active CONTEXT STREAM keeps the last good stream from being deleted.
needs_active() {
  look "$1" "$2"
  [ "$role" = active ] || fail "$2 at $1 is $role, so it has not taken over"
}

# discard CONTEXT STREAM REQUEST goes by the result, since a dead stream may not answer its own deletion.
discard() {
  printf '%s: %s\n' "$1" "$3"
  ask "$1" "$3" ''
  look "$1" "$2"
  [ "$role" = absent ] || fail "$2 at $1 is still there"
}

# in_domain CONTEXT DOMAIN guards against a context that leads to the other site, where a stream may have the same name.
in_domain() {
  ask "$1" "\$JS.API.INFO" ''
  case $answer in *"\"domain\":$2"*) ;; *) fail "the context $1 does not lead to the JetStream domain $2: ${reply:-no reply}" ;; esac
}
