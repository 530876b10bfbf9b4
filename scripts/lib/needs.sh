# shellcheck shell=bash disable=SC2034,SC2154 # Sourced by scripts/dev, with which it shares variables.
# What each command needs from the machine: how to tell that it is there, and how to install it.

# Formatting differs between releases, so everyone uses this one.
llvm=22

library_needs=(compiler python meson ninja pkg-config fmt simdjson llhttp libdw openssl zlib libnats)
test_needs=("${library_needs[@]}" doctest doctest-finder curl nats-server openssl-tool promtool nginx websockets)
bench_needs=(nats-server benchmark asio libuv h2o nginx libcurl)
jvm_needs=(jdk netty)
# Things work without these, so their absence is only mentioned.
optional_needs=" libnats libdw symbolizer lld asio libuv h2o libcurl jdk netty "
# Debian's packages of these start a server that listens on every interface, now and at each boot. So they are not
# installed: the program alone is taken out of the package.
unpacked_needs=" nats-server promtool "
unpacked_programs=$root/build-tools/bin
PATH=$PATH:$unpacked_programs

system=$(uname -s)
extra_headers=/usr/local/include
have() { command -v "$1" >/dev/null; }
if [ "$system" = Darwin ] && have brew; then
  brew_prefix=$(brew --prefix)
  extra_headers=$brew_prefix/include
  # Homebrew keeps LLVM off the path. Last, so that Apple's compiler comes first.
  PATH=$PATH:$brew_prefix/opt/llvm@$llvm/bin
fi

# try_compile COMPILER SOURCE FLAGS...: COMPILER may be several words, as in `ccache clang++`.
try_compile() {
  local compiler=$1 source=$2
  shift 2
  # shellcheck disable=SC2086
  $compiler -std=c++23 -I"$root/include" -x c++ - "$@" <<<"$source"
}

# The header holds the list of supported compilers.
check_compiler() { try_compile "$1" '#include <gyre/detail/toolchain.hpp>' -fsyntax-only; }

clang_compilers=("clang++-$llvm" "$brew_prefix/opt/llvm@$llvm/bin/clang++" clang++ clang++-{23,21,20})
compilers=(c++ g++-16 "${clang_compilers[@]}")
compiler_package=g++-16

# For the commands that need libFuzzer, the explorer of races or clang-tidy, or share a build with one that does.
prefer_clang() {
  compilers=("${clang_compilers[@]}")
  compiler_package=clang-$llvm
}

# Prints CXX, or else the first supported compiler on the path.
find_compiler() {
  local compiler
  if [ -n "$CXX" ]; then
    echo "$CXX"
    return
  fi
  for compiler in "${compilers[@]}"; do
    if check_compiler "$compiler" >/dev/null 2>&1; then
      echo "$compiler"
      return
    fi
  done
  return 1
}

# The major version of the Clang in use, or of the one about to be installed. Nothing for GCC.
clang_version() {
  local compiler
  if compiler=$(find_compiler); then
    try_compile "$compiler" __clang_major__ -E -P | sed -n '/^[0-9][0-9]*$/p'
  else
    echo "$llvm"
  fi
}

# Prints the name under which the agreed release of an LLVM tool is installed.
llvm_tool() {
  local tool
  for tool in "$1-$llvm" "$1" "$brew_prefix/opt/llvm@$llvm/bin/$1"; do
    case $("$tool" --version 2>/dev/null) in
      *"version $llvm."*)
        echo "$tool"
        return
        ;;
    esac
  done
  return 1
}

have_header() {
  try_compile "$(find_compiler)" $'#if !__has_include(<'"$1"$'>)\n#error\n#endif' -E -I"$extra_headers"
}

have_sanitizers() {
  local kind
  for kind in address,undefined thread; do
    try_compile "$(find_compiler)" 'int main() {}' -fsanitize=$kind -o /dev/null || return
  done
}

have_libfuzzer() {
  try_compile "$(find_compiler)" 'extern "C" int LLVMFuzzerTestOneInput() { return 0; }' -fsanitize=fuzzer -o /dev/null
}

# The sanitizers of GCC and of macOS name functions without help.
have_symbolizer() {
  [ "$system" = Darwin ] || [ -z "$(clang_version)" ] || have "$(find_symbolizer)"
}

have_lld() { try_compile "$(find_compiler)" 'int main() {}' -fuse-ld=lld -o /dev/null; }

find_symbolizer() { $(find_compiler) -print-prog-name=llvm-symbolizer; }

is_met() {
  case $1 in
    compiler) find_compiler ;;
    python) python3 -c '' ;;
    meson | ninja | pkg-config | curl | git | promtool) "$1" --version ;;
    cmake) cmake --version | grep -E 'version (4\.([4-9]|[1-9][0-9])|[5-9])' ;;
    fmt | simdjson | benchmark | libuv | zlib | libnats) pkg-config --exists "$1" ;;
    openssl) pkg-config --exists 'openssl >= 3' ;;
    openssl-tool) have openssl ;;
    # Elsewhere it comes from pip, and the tests use it if it is there.
    websockets) [ "$system" != Linux ] || /usr/bin/python3 -c 'import websockets' || python3 -c 'import websockets' ;;
    nats-server | nginx) have "$1" || [ -x "/usr/sbin/$1" ] ;;
    llhttp) pkg-config --exists libllhttp || [ -f /usr/share/llhttp/llhttp.c ] ;;
    libdw) [ "$system" != Linux ] || pkg-config --exists libdw ;;
    doctest) pkg-config --exists doctest || have_header doctest/doctest.h ;;
    # Meson asks CMake for a doctest that has no pkg-config file.
    doctest-finder) pkg-config --exists doctest || have cmake ;;
    asio) pkg-config --exists asio || have_header asio.hpp ;;
    # These peers are compared on Linux only.
    h2o) [ "$system" != Linux ] || pkg-config --exists libh2o-evloop ;;
    libcurl) [ "$system" != Linux ] || pkg-config --exists libcurl ;;
    jdk) [ "$system" != Linux ] || have javac ;;
    netty) [ "$system" != Linux ] || [ -f /usr/share/java/netty-transport.jar ] ;;
    sanitizers) have_sanitizers ;;
    symbolizer) have_symbolizer ;;
    libfuzzer) have_libfuzzer ;;
    lld) [ "$system" != Linux ] || [ -z "$(clang_version)" ] || have_lld ;;
    clang-format | clang-tidy | llvm-nm) llvm_tool "$1" ;;
  esac >/dev/null 2>&1
}

apt_package() {
  case $1 in
    compiler) echo "$compiler_package" ;;
    python) echo python3 ;;
    ninja) echo ninja-build ;;
    # Before it had a package of its own, it came with the server.
    promtool) if apt-get --simulate install promtool >/dev/null 2>&1; then echo promtool; else echo prometheus; fi ;;
    doctest-finder) echo cmake ;;
    llvm-nm) echo "llvm-$llvm" ;;
    fmt | simdjson | benchmark | asio) echo "lib$1-dev" ;;
    libuv) echo libuv1-dev ;;
    h2o) echo libh2o-evloop-dev ;;
    nginx) echo nginx-light ;;
    libcurl) echo libcurl4-openssl-dev ;;
    jdk) echo default-jdk-headless ;;
    netty) echo libnetty-java ;;
    openssl) echo libssl-dev ;;
    openssl-tool) echo openssl ;;
    websockets) echo python3-websockets ;;
    zlib) echo zlib1g-dev ;;
    libnats) echo libnats-dev ;;
    libdw | doctest) echo "$1-dev" ;;
    # Before llhttp had a library package, its C sources came in the one for Node.js.
    llhttp) if apt-get --simulate install libllhttp-dev >/dev/null 2>&1; then echo libllhttp-dev; else echo node-llhttp; fi ;;
    sanitizers | libfuzzer) echo "libclang-rt-$(clang_version)-dev" ;;
    lld) echo "lld-$(clang_version)" ;;
    symbolizer) echo "llvm-$(clang_version)" ;;
    clang-format | clang-tidy) echo "$1-$llvm" ;;
    *) echo "$1" ;;
  esac
}

brew_package() {
  case $1 in
    compiler | sanitizers | libfuzzer | clang-format | clang-tidy) echo "llvm@$llvm" ;;
    pkg-config) echo pkgconf ;;
    promtool) echo prometheus ;;
    doctest-finder) echo cmake ;;
    openssl | openssl-tool) echo openssl@3 ;;
    libnats) echo cnats ;;
    benchmark) echo google-benchmark ;;
    *) echo "$1" ;;
  esac
}

as_root() {
  if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

# unpack_program PROGRAM PACKAGE
unpack_program() {
  local folder
  folder=$(mktemp -d) || return
  # Root's apt downloads as a user of its own, who cannot write there.
  (cd "$folder" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$2" && dpkg-deb --extract ./*.deb .) &&
    mkdir -p "$unpacked_programs" && mv "$folder"/usr/*bin/"$1" "$unpacked_programs"
  rm -rf "$folder"
}

install_with_apt() {
  local need package packages=() unattended=(env DEBIAN_FRONTEND=noninteractive)
  # An install that was interrupted blocks every later one until it is finished.
  as_root "${unattended[@]}" dpkg --configure --pending || true
  # One unreachable source fails the update, yet the others may be all that we need.
  as_root apt-get -qq update || true
  for need; do
    package=$(apt_package "$need")
    case $unpacked_needs in
      *" $need "*)
        unpack_program "$need" "$package"
        continue
        ;;
    esac
    # A release may lack an optional package or the compiler, and asking for it would fail the others too. Left to
    # itself, apt would read an unknown `g++-16` as a regular expression.
    case "$optional_needs compiler " in
      *" $need "*) apt-get --simulate -o APT::Cmd::Pattern-Only=true install "$package" >/dev/null 2>&1 || continue ;;
    esac
    packages+=("$package")
  done
  as_root "${unattended[@]}" apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends "${packages[@]}"
  # Debian starts a web server on port 80 with this package, where only the program was wanted.
  case " ${packages[*]} " in
    *" nginx-light "*)
      as_root invoke-rc.d nginx stop
      as_root update-rc.d nginx disable
      ;;
  esac
}

install_with_brew() {
  local need packages=()
  for need; do packages+=("$(brew_package "$need")"); done
  brew install "${packages[@]}"
}

unmet() {
  local need
  for need; do is_met "$need" || echo "$need"; done
}

# require NEEDS...: installs those that are missing, or ends the script with a list of them.
# shellcheck disable=SC2086 # Needs are single words.
require() {
  local missing need lacking=
  [ -z "$CXX" ] || check_compiler "$CXX" || die "CXX=$CXX cannot build Gyre. Unset it to have a compiler picked."
  missing=$(unmet "$@")
  [ -n "$missing" ] || return 0
  if [ "$system" = Darwin ] && have brew; then
    say installing $missing
    install_with_brew $missing >&2 || true
  elif [ "$system" = Linux ] && have apt-get && { [ "$(id -u)" -eq 0 ] || have sudo; }; then
    say installing $missing
    install_with_apt $missing >&2 || true
  fi
  for need in $(unmet $missing); do
    case $optional_needs in
      *" $need "*) say "going on without $need" ;;
      *) lacking+=$'\n'"  $need (on Debian: $(apt_package "$need"))" ;;
    esac
  done
  [ -z "$lacking" ] || die "install these, then try again. docs/install.md has the versions.$lacking"
}
