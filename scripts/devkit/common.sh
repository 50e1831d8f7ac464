# shellcheck shell=bash
# What every script starts with. Progress goes to stderr, so that stdout belongs to what the script runs.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)

say() {
  printf '%s\n' "$@" >&2
}

# stage NAME COMMAND...: runs the command, and says how long it took. Under `set -e` a failure ends it at once.
stage() {
  local start=$SECONDS status
  "${@:2}"
  status=$?
  say "== $1: $((SECONDS - start)) s"
  return "$status"
}

# packages_for PURPOSE...: one a line, from packages.txt.
packages_for() {
  local purpose packages
  while read -r purpose packages; do
    if [[ -n $purpose && " $* " == *" $purpose "* ]]; then tr -s ' ' '\n' <<<"$packages"; fi
  done <"$root/scripts/packages.txt" | sort -u
}

# installed_packages: one a line, with the names that they provide, as the nodejs of other sources provides npm.
installed_packages() {
  dpkg-query --show --showformat='${db:Status-Status} ${Package}, ${Provides}\n' |
    sed -nE 's/ \([^)]*\)//g; s/^installed //p' | tr -s ', ' '\n'
}

# install_packages PURPOSE...: installs those that are missing.
install_packages() {
  local wanted installed package missing=() as_root=()
  [[ -z ${HOTROW_NO_INSTALL:-} ]] || return 0
  mapfile -t wanted < <(packages_for "$@")
  if ! command -v apt-get >/dev/null; then
    say "There is no apt here. If the next steps fail, install what Debian calls:" "  ${wanted[*]}"
    return
  fi
  installed=$(installed_packages)
  for package in "${wanted[@]}"; do
    grep --quiet --line-regexp --fixed-strings "${package//|/$'\n'}" <<<"$installed" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  say "Installing ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  if ! "${as_root[@]}" "$root/scripts/devkit/apt-install" "${missing[@]}" >&2; then
    say "Could not install them. As root, run this, which asks before it removes anything (such as libboost-dev):" \
      "  apt-get satisfy --no-install-recommends ${missing[*]@Q}" \
      "If your system has them under other names, install those and set HOTROW_NO_INSTALL=1."
    return 1
  fi
}

# configure PRESET [CMAKE_ARGUMENT...]: builds for tests use ccache, which all checkouts share, and mold.
# They are linked at a fixed address, since relocating a sanitized program is half the time of its start.
configure() {
  local quick=()
  if [[ $1 =~ ^(debug|asan|tsan)$ ]] && hash ccache mold 2>/dev/null; then
    quick=("-DCMAKE_CXX_COMPILER_LAUNCHER=env;CCACHE_BASEDIR=$root;ccache" "-DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=mold -no-pie")
  fi
  cmake -S "$root" --log-level=WARNING --preset "$@" "${quick[@]}" >/dev/null
}

# build PRESET [CMAKE_ARGUMENT...]: into build/PRESET. Scripts that start together take turns.
build() {
  mkdir -p "$root/build"
  {
    flock 9
    configure "$@"
    cmake --build "$root/build/$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" >&2
  } 9>"$root/build/$1.lock"
}
