# shellcheck shell=bash
# What every package holds, laid out as in the archive. Sourced by scripts/package.

readonly NOTICES=share/doc/muster/licences
# The programs contain code from these: headers, and the C++ runtime.
# shellcheck disable=SC2034
readonly BUILT_IN_FROM_DEBIAN=(libfmt-dev libprotozero-dev libtomlplusplus-dev nlohmann-json3-dev libboost-dev
  libstdc++6)
# Debian's static libraries, which the programs hold in every package.
readonly STATIC_LIBRARIES=(liblua5.4-dev tcl8.6-dev libcadical-dev zlib1g-dev libmd-dev)

# Prints the programs and libraries in a tree, without the links to them.
elf_files() { find "$1" -type f \( -path "$1/bin/*" -o -path "$1/lib/*.so*" \) | sort; }

gather_module_files() {
  local share=$1/share/muster
  cp -R packaging/module src/solver/module-rules.toml "$share"
  # Part of Tcl is written in Tcl: `clock format` and `package require`, for example.
  cp -RL /usr/share/tcltk/tcl8.6 "$share"
  rm -r "$share"/tcl8.6/{msgs,tclAppInit.c}
  add_debian_notices "$1" "${STATIC_LIBRARIES[@]}"
}

# gather_portal_files PROGRAMS TREE
gather_portal_files() {
  local tree=$2
  cp -R "$1/../share/muster/portal" "$tree/share/muster"
  install -m 644 -D packaging/pam/portal "$tree/share/muster/pam/portal"
  install -m 644 -D packaging/systemd/web.service "$tree/lib/systemd/system/muster-web.service"
}

# gather_contents PROGRAMS TREE STRIP
gather_contents() {
  local programs=$1 tree=$2 strip=$3
  mkdir -p "$tree/$NOTICES"
  cp -R "$programs" "$tree/bin"
  elf_files "$tree" | xargs -d '\n' "$strip" --remove-section={.comment,.note}
  scripts/lib/manuals/generate "$programs" "$tree/share"
  install -m 755 packaging/install "$tree"
  install -m 644 -Dt "$tree/share/muster/init" packaging/init/*
  gather_module_files "$tree"
  scripts/lib/join_openapi.py "$tree/share/muster/openapi.json"
  gather_portal_files "$programs" "$tree"
  install -m 644 -D packaging/systemd/system.service "$tree/lib/systemd/system/musterd.service"
  install -m 644 -D packaging/systemd/user.service "$tree/share/systemd/user/musterd.service"
  install -m 644 -t "$tree/share/doc/muster" README.md LICENSE
  install -m 644 -Dt "$tree/share/doc/muster/docs" docs/*.{md,png,svg}
  chmod -R u=rwX,go=rX "$tree"
}

# add_debian_notices TREE PACKAGE...: each one's copyright file, and the common licences that it points to.
add_debian_notices() {
  local folder=$1/$NOTICES package common
  for package in "${@:2}"; do
    [[ -f /usr/share/doc/$package/copyright ]] ||
      die "/usr/share/doc/$package/copyright is missing" "let dpkg install copyright files, and reinstall $package"
    install -m 644 -D "/usr/share/doc/$package/copyright" "$folder/$package/copyright"
    for common in /usr/share/common-licenses/*; do
      if grep -qE "$common([^-.[:alnum:]]|\.?$|\. )" "$folder/$package/copyright"; then
        install -m 644 -Dt "$folder/common-licenses" "$common"
      fi
    done
  done
}

# add_debian_notice_for TREE LIBRARY. The file LIBRARIES says which folder has the licence of each.
add_debian_notice_for() {
  local owner
  owner=$(dpkg-query --search "*/$(basename "$(realpath "$2")")" | sed -n '1s/:.*//p')
  add_debian_notices "$1" "$owner"
  echo "${2##*/} $owner" >>"$1/$NOTICES/LIBRARIES"
}
