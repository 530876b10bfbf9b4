# shellcheck shell=bash disable=SC2154 # Sourced by scripts/dev, with which it shares variables.
# Builds the project in tests/package outside the checkout, in each way that users get Gyre, and runs it.

# ask_hello PROGRAM: starts the hello sample on a free port, prints its answer to one request, and stops it.
ask_hello() {
  local server url='' tries=600
  "$1" --port 0 >"$1.log" 2>&1 &
  server=$!
  while [ -z "$url" ] && [ $((tries -= 1)) -gt 0 ] && kill -0 $server 2>/dev/null; do
    sleep 0.05
    url=$(grep -o 'http://127.0.0.1:[0-9]*/' "$1.log") || true
  done
  [ -z "$url" ] || curl --silent --show-error --noproxy '*' --max-time 30 "$url" || true
  kill $server 2>/dev/null
  wait $server
}

# check_runtime_only FOLDER HOW: that program may bring in no layer above the first.
check_runtime_only() {
  local output
  output=$("$1/runtime_only") && [ "$output" = 42 ] || die "$2: runtime_only printed '$output'"
  output=$(nm "$1/runtime_only" && if have otool; then otool -L "$1/runtime_only"; else ldd "$1/runtime_only"; fi)
  if grep -E 'libssl|libcrypto|SSL_|llhttp|gyre-net|gyre-http' <<<"$output"; then
    die "$2: a program that uses only the runtime links the above"
  fi
}

# check_programs FOLDER HOW: `hello` uses every layer.
check_programs() {
  local output
  output=$(ask_hello "$1/hello") && [ "$output" = "Hello!" ] ||
    die "$2: hello answered '$output', and logged:"$'\n'"$(cat "$1/hello.log")"
  check_runtime_only "$@"
  if pkg-config --exists libnats; then
    "$1/bus_over_nats" || die "$2: bus_over_nats failed"
  fi
  say "$2: ok"
}

# build_with_pkg_config MODULES_FOLDER FOLDER PROGRAM MODULE
build_with_pkg_config() {
  local flags libraries
  flags=$(PKG_CONFIG_PATH=$1:$PKG_CONFIG_PATH pkg-config --cflags --libs "$4")
  libraries=$(PKG_CONFIG_PATH=$1:$PKG_CONFIG_PATH pkg-config --variable=libdir "$4")
  # shellcheck disable=SC2086
  quietly $CXX -std=c++23 "$work/user/$3.cpp" -o "$2/$3" $flags -Wl,-rpath,"$libraries"
}

# use_installation FOLDER KIND: installs the libraries built in FOLDER, and uses them away from their prefix.
use_installation() {
  local staged=$work/$2 modules prefix
  # shellcheck disable=SC2046 # Meson puts no spaces in these names.
  compile "$1" $(ninja -C "$1" -t targets all | sed -n 's/^\(libgyre-[^/]*\): .*_LINKER.*/\1/p')
  quietly meson install -C "$1" --no-rebuild --destdir "$staged"
  modules=$(find "$staged" -name pkgconfig)
  prefix=$(dirname "$(find "$staged" -name include)")

  mkdir "$staged-pkg-config"
  build_with_pkg_config "$modules" "$staged-pkg-config" hello gyre-http
  build_with_pkg_config "$modules" "$staged-pkg-config" runtime_only gyre-runtime
  if pkg-config --exists libnats; then
    build_with_pkg_config "$modules" "$staged-pkg-config" bus_over_nats gyre-nats
  fi
  check_programs "$staged-pkg-config" "$2 libraries through pkg-config"

  quietly cmake -S "$work/user" -B "$staged-cmake" -G Ninja -DCMAKE_PREFIX_PATH="$prefix"
  compile "$staged-cmake"
  check_programs "$staged-cmake" "$2 libraries through CMake"
}

use_wrap() {
  mkdir "$work/user/subprojects"
  cat >"$work/user/subprojects/gyre.wrap" <<END
[wrap-git]
url = file://$work/repository
revision = HEAD

[provide]
dependency_names = gyre-runtime, gyre-net, gyre-http, gyre-nats
END
  quietly meson setup "$work/wrap" "$work/user" --force-fallback-for=gyre -Dgyre:merge_sources=true
  if ninja -C "$work/wrap" -t targets all | grep -E 'subprojects/gyre/(samples|tests|bench)/'; then
    die "as a subproject, Gyre builds more than its libraries"
  fi
  # Setting up has found every layer, and the upper ones have been compiled from the archive already.
  compile "$work/wrap" runtime_only
  check_runtime_only "$work/wrap" "a Meson wrap"
  say "a Meson wrap: ok"
}

# Copies the files of the checkout as they are now, committed or not, into a repository of one commit.
snapshot() {
  local file
  mkdir "$1"
  git -C "$root" ls-files --cached --others --exclude-standard | while IFS= read -r file; do
    [ ! -e "$root/$file" ] || echo "$file"
  done | tar -C "$root" -cf - -T - | tar -C "$1" -xf -
  quietly git -C "$1" init
  git -C "$1" add --all
  quietly git -C "$1" -c user.name=dev -c user.email=dev@localhost -c commit.gpgsign=false commit -m Snapshot
}

command_package() {
  require "${library_needs[@]}" git cmake curl
  CXX=$(find_compiler)
  CC=${CC:-$(matching_c_compiler "$CXX")}
  export CXX CC
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  cp -R "$root/tests/package" "$work/user"
  cp "$root"/samples/{hello.cpp,*.hpp} "$work/user"
  snapshot "$work/repository"

  quietly meson setup "$work/dist" "$work/repository" -Dtests=disabled
  quietly meson dist -C "$work/dist" --no-tests --formats gztar
  tar -C "$work" -xf "$work"/dist/meson-dist/gyre-*.tar.gz
  quietly meson setup "$work/build" "$work"/gyre-*/ -Ddefault_library=shared -Doptimization=0 -Dtests=disabled \
    -Dmerge_sources=true
  compile_merged "$work/build"
  use_installation "$work/build" shared

  # The other commands have most likely built these already.
  configure "$release"
  use_installation "$release" static

  use_wrap
}
