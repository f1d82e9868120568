# shellcheck shell=bash
# The relocatable archive. Sourced by scripts/package.

# These belong to the host: they must match its loader and its name services.
readonly GLIBC_FILES='^(lib(c|m|dl|rt|pthread|util|resolv|anl)\.so|ld(-linux|64))'

# carry_libraries TREE ADD_NOTICE: copies in every library but glibc, and calls `ADD_NOTICE TREE LIBRARY` for each.
carry_libraries() {
  local tree=$1 add_notice=$2 name path file
  local -a files
  mapfile -t files < <(elf_files "$tree")
  env -u LD_LIBRARY_PATH -u LD_PRELOAD ldd "${files[@]}" | sed -n 's/^\t\(.*\) => /\1 /; s/ (0x.*//; T; p' |
    sort -u -k 1,1 >"$WORK/libraries"
  while read -r name path; do
    [[ -n $path && ! $name =~ $GLIBC_FILES ]] || continue
    install -m 644 "$path" "$tree/lib/$name"
    "$add_notice" "$tree" "$path"
  done <"$WORK/libraries"

  while read -r file; do
    if patchelf --print-needed "$file" | grep -vE "$GLIBC_FILES" >/dev/null; then
      # shellcheck disable=SC2016 # The loader expands it.
      patchelf --set-rpath '$ORIGIN/../lib' "$file"
    else
      patchelf --remove-rpath "$file"
    fi
  done < <(elf_files "$tree")
}

write_archive() {
  local name=${1##*/}
  tar --create --directory "$1/.." --sort=name --mtime="@$SOURCE_DATE_EPOCH" --owner=0 --group=0 --numeric-owner \
    "$name" | gzip "-$GZIP_LEVEL" --no-name >"$WORK/$name.tar.gz"
  mv "$WORK/$name.tar.gz" "$DIST/"
  echo "$DIST/$name.tar.gz"
}
