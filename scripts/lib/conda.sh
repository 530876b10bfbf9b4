# shellcheck shell=bash disable=SC2154 # Sourced by scripts/dev, with which it shares variables.
# The checks whose tools are newer than Debian's, and so come from conda-forge.

# from_conda NAME PACKAGES...: installs them under build-tools/NAME, beside the newest Meson and the newest of Gyre's
# dependencies. Sets `tools` to that folder, and makes those the only ones that a build finds.
from_conda() {
  local packages=("${@:2}" meson fmt simdjson openssl zlib doctest)
  tools=$root/build-tools/$1
  have micromamba || die "this check installs its tools with micromamba, which is not on the path"
  require "${test_needs[@]}"
  if [ "$(cat "$tools/dev-packages" 2>/dev/null)" != "${packages[*]}" ]; then
    say "installing ${packages[*]} in ${tools#"$root/"}"
    rm -rf "$tools"
    quietly micromamba create --yes --override-channels --channel conda-forge --prefix "$tools" "${packages[@]}"
    borrow llhttp llhttp.h
    borrow nats nats
    echo "${packages[*]}" >"$tools/dev-packages"
  fi
  export PATH=$tools/bin:$PATH PKG_CONFIG_LIBDIR=$tools/lib/pkgconfig
  unset PKG_CONFIG_PATH CXXFLAGS LDFLAGS
}

# borrow NAME HEADERS: copies the system's libNAME, if it has one, since conda-forge does not.
borrow() {
  local library needed
  pkg-config --exists "lib$1" || return 0
  cp -R "$(pkg-config --variable=includedir "lib$1")/$2" "$tools/include"
  library=$(pkg-config --variable=libdir "lib$1")/lib$1.so
  cp -P "$library"* "$tools/lib"
  # What it needs comes along, but for the C library.
  for needed in $(ldd "$library" | awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread)\./ { print $3 }'); do
    [ -e "$tools/lib/${needed##*/}" ] || cp "$needed" "$tools/lib"
  done
  describe_library "$tools/lib/pkgconfig" "lib$1" "$(pkg-config --modversion "lib$1")" "-L$tools/lib -l$1"
}

# describe_library FOLDER NAME VERSION LINK_FLAGS: writes a pkg-config file for a library with headers in `tools`.
describe_library() {
  printf 'Name: %s\nDescription: %s\nVersion: %s\nCflags: -I"%s"\nLibs: %s\n' \
    "$2" "$2" "$3" "$tools/include" "$4" >"$1/$2.pc"
}

# The libraries are shared ones here, so that the tests run that way too.
command_current() {
  local folder=$root/build-current status=0
  [ "$system" = Linux ] || die "this check is for Linux. Homebrew's libraries are current already."
  prefer_clang
  from_conda current
  say "Meson $(meson --version), fmt $(pkg-config --modversion fmt)," \
    "simdjson $(pkg-config --modversion simdjson), OpenSSL $(pkg-config --modversion openssl)"
  configure "$folder" -Dtests=enabled -Dtls=enabled -Ddefault_library=shared -Doptimization=0 -Dmerge_sources=true
  run_tests "$folder" "$@" || status=1
  python3 "$scripts/tally.py" "$folder" && return $status
}

# write_cross_file FOLDER ZIG_TARGET SYSTEM CPU: FOLDER gets all that Meson needs to know of the other system.
write_cross_file() {
  local folder=$1 name
  mkdir -p "$folder"
  for name in fmt simdjson openssl libcrypto zlib doctest libllhttp libnats; do
    pkg-config --exists $name || continue
    describe_library "$folder" $name "$(pkg-config --modversion $name)" ''
  done
  # Meson asks for thin archives with the letter T, and zig's linker cannot read those.
  echo "exec '$tools/bin/zig' ar \"\${1/T/}\" \"\${@:2}\"" >"$folder/ar"
  # Unless told otherwise, zig adds UBSan and debugging information to code that is not optimised.
  cat >"$folder/meson.ini" <<END
[constants]
zig = ['$tools/bin/zig']
flags = ['-target', '$2', '-fno-sanitize=undefined', '-g0']

[binaries]
c = zig + ['cc'] + flags
cpp = zig + ['c++'] + flags
ar = ['bash', '$folder/ar']
ranlib = zig + ['ranlib']
pkg-config = 'pkg-config'

[built-in options]
cpp_link_args = ['$folder/stand_ins.o']

[properties]
pkg_config_libdir = '$folder'

[host_machine]
system = '$3'
cpu_family = '$4'
cpu = '$4'
endian = 'little'
END
}

# Zig has the other system's C and C++ libraries, but not fmt, OpenSSL and the rest. Empty functions stand in for
# those, so that every program links, and a call that the system lacks is an error.
cross_build() {
  local name=$1 target=$2 folder=$root/build-$1 settings=$root/build-tools/$1 objects
  local stand_ins=(python3 "$scripts/stand_ins.py" --zig "$tools/bin/zig" --target "$target"
    --nm "$(llvm_tool llvm-nm)" --libraries "$tools/lib" --output "$settings/stand_ins.o")
  write_cross_file "$settings" "${@:2}"
  "${stand_ins[@]}"
  configure "$folder" --cross-file="$settings/meson.ini" -Dtests=disabled -Dtls=enabled -Doptimization=0 \
    -Dmerge_sources=true
  compile_merged "$folder"
  objects=$(ninja -C "$folder" -t targets all | sed -n 's/\.o: c[p]*_COMPILER$/.o/p')
  # shellcheck disable=SC2086 # Meson puts no spaces in these names.
  compile "$folder" $objects
  # shellcheck disable=SC2086
  (cd "$folder" && "${stand_ins[@]}" $objects)
  compile "$folder"
  say "compiled and linked for $name"
}

command_cross() {
  local name cross_compiler=zig
  [ "$system" = Linux ] || die "this check is for Linux"
  [ $# -gt 0 ] || set -- macos freebsd
  require llvm-nm
  from_conda cross zig=0.15
  export ZIG_GLOBAL_CACHE_DIR=$root/build-tools/zig-cache ZIG_LOCAL_CACHE_DIR=$root/build-tools/zig-cache
  # Meson would pass `werror` on to the linker, with a flag that zig refuses.
  GYRE_MESON_OPTIONS=${GYRE_MESON_OPTIONS/-Dwerror=true/-Dcpp_args=-Werror}
  for name; do
    case $name in
      macos) cross_build macos aarch64-macos.13.3 darwin aarch64 ;;
      freebsd) cross_build freebsd x86_64-freebsd.14.0 freebsd x86_64 ;;
      *) die "no system is called '$name'. The systems are macos and freebsd." ;;
    esac
  done
}
