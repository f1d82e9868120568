# shellcheck shell=bash
# The build for older systems, with conda-forge's compiler, C library and libraries.
# Sourced by scripts/package.

readonly OLDEST_GLIBC=2.28
readonly PORTABLE_BUILD=build-portable
readonly PORTABLE_TOOLS=$PWD/$PORTABLE_BUILD/env
# Those that are only headers have the versions of Debian 12, or the nearest.
readonly PORTABLE_LIBRARIES=(fmt=9.1 tomlplusplus=3.3 nlohmann_json=3.11 libboost-headers=1.82 openssl=3 libsqlite=3
  libhwloc=2 zlib=1 libcurl=8 libarchive=3)
# shellcheck disable=SC2034
readonly BUILT_IN_FROM_CONDA=(fmt tomlplusplus nlohmann_json libboost-headers libstdcxx)

conda_platform() {
  case $(uname -m) in
    x86_64) echo linux-64 ;;
    aarch64 | ppc64le) echo "linux-$(uname -m)" ;;
    *) die "conda-forge has no compiler for $(uname -m)" "leave out --portable, and build on the oldest host" ;;
  esac
}

install_portable_tools() {
  local platform wanted
  platform=$(conda_platform)
  wanted=("gxx_impl_$platform=12" "sysroot_$platform=$OLDEST_GLIBC" "${PORTABLE_LIBRARIES[@]}")
  [[ $(cat "$PORTABLE_TOOLS/wanted" 2>/dev/null) != "${wanted[*]}" ]] || return 0
  command -v micromamba >/dev/null || die "--portable needs micromamba" "install it, and put it on PATH"
  rm -rf "$PORTABLE_BUILD"
  # Libraries are chosen for the oldest host, not for this one.
  CONDA_OVERRIDE_GLIBC=$OLDEST_GLIBC micromamba create --yes --quiet --prefix "$PORTABLE_TOOLS" \
    --override-channels --channel conda-forge "${wanted[@]}"
  # Only headers, and the same for every system.
  cp -r /usr/include/{protozero,security} /usr/lib/*/pmix2/include/pmix*.h \
    /usr/include/postgresql/{libpq-fe,postgres_ext,pg_config_ext}.h "$PORTABLE_TOOLS/include/"
  rm -f "$PORTABLE_TOOLS/include/iconv.h" # GNU libiconv's, which would hide the C library's.
  echo "${wanted[*]}" >"$PORTABLE_TOOLS/wanted"
}

# conda-forge has no static Tcl, and no Lua built as C++. Debian's need nothing that the oldest glibc lacks.
borrow_static_libraries() {
  cp -RLu /usr/include/{lua5.4,tcl8.6,cadical.hpp,sha1.h,sha2.h} /usr/include/*/lua5.4-deb-multiarch.h "$PORTABLE_TOOLS/include/"
  cp -Lu /usr/lib/*/lib{lua5.4-c++,tcl8.6,cadical,md}.a "$PORTABLE_TOOLS/lib/"
}

build_portable() {
  install_portable_tools
  borrow_static_libraries
  local compilers=("$PORTABLE_TOOLS"/bin/*-conda-linux-gnu-g++)
  # Warnings are for the ordinary build to judge: this compiler has false ones of its own.
  # conda-forge's mimalloc does not take malloc's place, and its libstdc++ calls libm.
  cmake -S . -B "$PORTABLE_BUILD" -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER="${compilers[0]}" \
    -DCMAKE_CXX_FLAGS=-w -DMUSTER_MIMALLOC=OFF -DMUSTER_WITHOUT_LIBM=OFF \
    -DCMAKE_FIND_ROOT_PATH="$PORTABLE_TOOLS" -DCMAKE_PREFIX_PATH="$PORTABLE_TOOLS" \
    -DCMAKE_FIND_ROOT_PATH_MODE_{INCLUDE,LIBRARY,PACKAGE}=ONLY >/dev/null
  ninja -C "$PORTABLE_BUILD" -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
}

# add_conda_notices TREE PACKAGE...: the name, version and licence of each, with the texts that it comes with.
add_conda_notices() { scripts/lib/package/conda_notices.py "$PORTABLE_TOOLS" "$1/$NOTICES" "${@:2}"; }

# add_conda_notice_for TREE LIBRARY
add_conda_notice_for() {
  [[ $(realpath "$2") == "$(realpath "$PORTABLE_TOOLS")"/* ]] ||
    die "the build uses this host's $2" "add its conda-forge package to PORTABLE_LIBRARIES"
  add_conda_notices "$1" "lib/${2##*/}"
}

# conda writes its own folder into libraries, and OpenSSL would load a configuration and modules from there: on another
# host, anyone may own that folder. The path that replaces it has the same length.
forget_build_folder() {
  local nowhere file
  nowhere=$(printf '%-*s' ${#PORTABLE_TOOLS} /nonexistent | tr ' ' /)
  while read -r file; do
    FROM=$PORTABLE_TOOLS TO=$nowhere perl -0777 -pi -e 's/\Q$ENV{FROM}\E/$ENV{TO}/g' "$file"
  done < <(elf_files "$1")
}

check_oldest_glibc() {
  local file newest
  while read -r file; do
    # A need with no number, such as GLIBC_ABI_DT_RELR, sorts last.
    newest=$({ readelf --version-info --wide "$file" | grep -oP 'Name: GLIBC_\K\S+' || true; echo "$OLDEST_GLIBC"; } |
      sort --version-sort | tail -n 1)
    [[ $newest == "$OLDEST_GLIBC" ]] || die "${file#"$1"/} needs GLIBC_$newest, which is newer than $OLDEST_GLIBC" \
      "find the symbol with \`readelf --dyn-syms --wide\`, and do without it"
  done < <(elf_files "$1")
}
