# shellcheck shell=bash
# What the scripts share. The caller sets `root` to the top of the checkout.

build=${root:?}/build

# Sets `nvcc` to the CUDA compiler, or to nothing if there is none or SPILLWAY_CUDA is OFF.
find_nvcc() {
  nvcc=
  [[ ${SPILLWAY_CUDA:-} != OFF ]] || return 0
  if PATH=$PATH:/usr/local/cuda/bin hash nvcc 2>/dev/null; then
    nvcc=$(PATH=$PATH:/usr/local/cuda/bin command -v nvcc)
  fi
}

# Installs those of the given Debian packages that are missing.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "spillway: this is not Debian or Ubuntu; install the likes of these yourself: $*." >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat '${db:Status-Status} ' "$package" 2>/dev/null) =~ \
      (^| )installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  echo "spillway: installing ${missing[*]}." >&2
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "spillway: there is no sudo here; as root, run: apt-get install ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive
    apt-get --quiet --option DPkg::Lock::Timeout=300)
  # One unreachable source fails the update, though the others may have all that is needed.
  "${apt[@]}" update >&2 || true
  "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >&2
}

# Installs the packages of the named groups in scripts/packages.txt.
install_groups() {
  local group names packages=()
  while read -r group names; do
    [[ " $* " != *" $group "* ]] || read -ra packages <<<"${packages[*]} $names"
  done <"$root/scripts/packages.txt"
  install_packages "${packages[@]}"
}

# Waits until no other script is working in the build folder. The lock ends with the calling shell.
lock_build() {
  mkdir -p "$build"
  exec 9>"$build/.lock"
  flock --nonblock 9 && return
  echo "spillway: waiting for another build to finish." >&2
  flock 9
}

cache_has() { grep --quiet --no-messages --fixed-strings --line-regexp "$1" "$build/CMakeCache.txt"; }

# Configures the build folder with the given CMake arguments, keeping the settings that it has.
configure() {
  local cuda=OFF
  if [[ -n $nvcc ]]; then
    if [[ $("$nvcc" --version) =~ release\ ([0-9]+)\.([0-9]+) ]] &&
      ((BASH_REMATCH[1] * 100 + BASH_REMATCH[2] >= 1204)); then
      cuda=ON
    else
      echo "spillway: $nvcc is older than CUDA 12.4, so this build is for the CPU alone." >&2
    fi
  fi
  if cache_has "SPILLWAY_CUDA:BOOL=$cuda" && cache_has "CMAKE_HOME_DIRECTORY:INTERNAL=$root"; then
    cmake -S "$root" -B "$build" "$@"
  else # The folder is new, the checkout has moved, or CUDA has come or gone.
    rm -rf "$build/CMakeCache.txt" "$build/CMakeFiles" "$build"/.built-*
    CUDACXX=$nvcc cmake -S "$root" --preset release -DSPILLWAY_CUDA=$cuda "$@"
  fi
}

compile() {
  cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "$1"
}
