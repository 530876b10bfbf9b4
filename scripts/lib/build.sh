# shellcheck shell=bash disable=SC2154 # Sourced by scripts/dev, with which it shares variables.
# Build folders: setting them up, compiling in them and running their tests.

jobs=${JOBS:-$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)}

# The C compiler of the same family as a C++ one, so that both call the same sanitizer runtime.
matching_c_compiler() {
  local guess=${1/clang++/clang}
  guess=${guess/g++/gcc}
  if [ "$guess" != "$1" ] && have "${guess##* }"; then echo "$guess"; else echo cc; fi
}

# configure FOLDER OPTIONS...: leaves FOLDER set up with OPTIONS, whatever it held before.
#
# Two stamps in FOLDER are written only after Meson succeeds. `dev-identity` holds what a folder cannot change
# once it is set up; if that differs or is absent, the folder starts anew. `dev-options` lists the options
# applied so far. Commands share a folder and only ever turn parts on, so that none undoes another's work.
configure() {
  local folder=$1 cxx cc identity option
  shift
  cxx=$(find_compiler)
  cc=${CC:-$(matching_c_compiler "$cxx")}
  identity="$folder $cxx $cc $($cxx --version) meson $(meson --version) $CXXFLAGS $LDFLAGS $GYRE_MESON_OPTIONS"
  if [ ! -f "$folder/build.ninja" ] || [ "$(cat "$folder/dev-identity" 2>/dev/null)" != "$identity" ]; then
    say "setting up ${folder#"$root/"} with ${cross_compiler:-$cxx}"
    rm -rf "$folder"
    # shellcheck disable=SC2086
    CC=$cc CXX=$cxx quietly meson setup "$folder" "$root" "$@" $GYRE_MESON_OPTIONS
    printf '%s\n' "$@" >"$folder/dev-options"
    echo "$identity" >"$folder/dev-identity"
  fi
  for option; do
    grep -qxF -- "$option" "$folder/dev-options" && continue
    quietly meson setup --reconfigure "$folder" "$root" "$@"
    printf '%s\n' "$@" >>"$folder/dev-options"
  done
  quietly ninja -C "$folder" build.ninja
}

# Runs a command and shows its output only if it fails, which ends the script.
quietly() {
  local output
  output=$("$@" 2>&1) || die "$1 failed:"$'\n'"$output"
}

# compile FOLDER [TARGETS...]: progress goes to stderr, which leaves stdout to the program that is run next.
compile() {
  local folder=$1
  shift
  ninja -C "$folder" -j "$jobs" "$@" >&2
}

# compile_merged FOLDER: compiles the libraries of a folder that was set up with `merge_sources`, which
# takes a third of the time. Two sources may well have helpers of one name, so a failure here only costs that gain.
compile_merged() {
  local units
  units=$(ninja -C "$1" -t targets all | sed -n 's/^\(.*-unity[0-9]*\.cpp\.o\): .*/\1/p')
  # shellcheck disable=SC2086 # Meson puts no spaces in these names.
  [ -n "$units" ] && ! compile "$1" $units || return 0
  say "those sources do not compile as one unit. Compiling each file by itself, which is slower."
  quietly meson configure "$1" -Dmerge_sources=false
  quietly ninja -C "$1" build.ninja
}

# run_tests FOLDER [ARGS...]: leaves the logs that tally.py counts, and none from an earlier run.
run_tests() {
  local folder=$1
  shift
  rm -f "$folder"/meson-logs/{testlog*,sanitizer.*}
  # macOS allows 256 open files unless asked, which is too few for the tests with many connections.
  [ "$(ulimit -n)" = unlimited ] || [ "$(ulimit -n)" -ge 4096 ] || ulimit -Sn 4096 || true
  # Meson builds just what the chosen tests need, but it takes no limit on jobs.
  [ $# -gt 0 ] || compile_merged "$folder" || return
  [ $# -gt 0 ] || compile "$folder" meson-test-prereq || return
  meson test -C "$folder" --print-errorlogs "$@"
}

# Prints the name of a linker that takes a third of the default one's time, if the compiler has it.
fast_linker() {
  if have_lld >/dev/null 2>&1; then echo lld; fi
}

# configure_sanitized FOLDER SANITIZERS OPTIONS...
configure_sanitized() {
  local folder=$1 kinds=$2 flags='-g1 -fno-sanitize-recover=all'
  shift 2
  # With their counters in the libraries from the start, the fuzz targets can share what the tests have built.
  [ "$kinds" = thread ] || set -- "$@" -Dfuzzers=auto
  CXX_LD=$(fast_linker) configure "$folder" -Db_sanitize="$kinds" -Db_lundef=false -Dmerge_sources=true \
    -Dcpp_args="$CXXFLAGS $flags -D_GLIBCXX_ASSERTIONS" -Dc_args="$CFLAGS $flags" "$@"
}

# Compiling takes far longer than the tests do, so no optimisation.
sanitized_test_options=(-Dtests=enabled -Doptimization=0)

# run_sanitized_tests FOLDER SANITIZERS [ARGS...]
run_sanitized_tests() {
  local folder=$1 kinds=$2 common symbolizer
  shift 2
  configure_sanitized "$folder" "$kinds" "${sanitized_test_options[@]}"
  # Reports go to files, where they count even if they come from a child process whose output a test swallows.
  common="halt_on_error=1:print_summary=1:log_path='$folder/meson-logs/sanitizer'"
  if symbolizer=$(command -v "$(find_symbolizer)"); then
    common+=":external_symbolizer_path='$symbolizer'"
  fi
  ASAN_OPTIONS="$common:detect_stack_use_after_return=1:$ASAN_OPTIONS" \
    UBSAN_OPTIONS="$common:print_stacktrace=1:$UBSAN_OPTIONS" \
    TSAN_OPTIONS="$common:second_deadlock_stack=1:$TSAN_OPTIONS" \
    run_tests "$folder" "$@"
}
