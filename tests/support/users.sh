# shellcheck shell=bash
# Sourced by scripts that run as root under tests/support/contain, whose mount namespace alone has these users.

# extend FILE LINE...
extend() {
  local copy=$CONTAINED_DIR/${1##*/}
  { printf '%s\n' "${@:2}"; cat "$1"; } >"$copy"
  chmod 644 "$copy"
  mount --bind "$copy" "$1"
}

add_test_users() {
  local users ranges groups id name file
  users=() ranges=() groups=(research:x:61100:alice) id=61001
  for name in alice bob carol; do
    users+=("$name:*:$id:$id::$CONTAINED_DIR/$name:/bin/bash") groups+=("$name:x:$id:")
    ranges+=("$name:$(((id - 60000) * 65536)):65536")
    install -d -m 700 -o "$id" -g "$id" "$CONTAINED_DIR/$name"
    id=$((id + 1))
  done
  extend /etc/passwd "${users[@]}"
  extend /etc/group "${groups[@]}"
  for file in /etc/subuid /etc/subgid; do  # For a user's own Podman.
    [[ ! -e $file ]] || extend "$file" "${ranges[@]}"
  done
}
