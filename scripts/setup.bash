# Sourced by the other scripts. Each need_* function installs what is missing on Debian or Ubuntu
# and leaves a machine that already has it alone.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

toolchains=${XDG_CACHE_HOME:-$HOME/.cache}/suri
cmake_options=()

fail() {
  echo "$*" >&2
  exit 1
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

need_packages() {
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  as_root apt-get -qq update
  as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "${missing[@]}"
}

# unpack_from_suite SUITE PREFIX PACKAGE...: unpacks packages of another Debian suite under PREFIX.
# A private source list leaves the system's own packages alone.
unpack_from_suite() (
  local suite=$1 prefix=$2 mirror package
  shift 2
  as_root apt-get -qq update
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  [[ $mirror ]] || fail "This system has no Debian mirror. Install these yourself: $*"
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  mkdir -p "$prefix" "$work"/{lists/partial,cache,empty}
  cd "$work"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" >list
  local apt=(apt-get -qq -o Dir::Etc::SourceList="$work/list" -o Dir::Etc::SourceParts="$work/empty"
    -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work/cache" -o APT::Sandbox::User="$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" download "${@/%//$suite}"
  for package in *.deb; do dpkg -x "$package" "$prefix"; done
)

need_catch2() {
  if ! grep -q '^VERSION_CODENAME=bookworm' /etc/os-release; then
    need_packages catch2
  elif [[ ! -d /usr/include/catch2/internal && ! -d /usr/local/include/catch2/internal ]]; then
    # Debian 12 has Catch2 3 only among its backports.
    unpack_from_suite bookworm-backports "$toolchains/catch2" libcatch2-dev
    as_root cp -r "$toolchains"/catch2/usr/{include,lib} /usr/local/
  fi
}

need_dlpack() {
  grep -qs DLPACK_MAJOR_VERSION /usr/{,local/}include/dlpack/dlpack.h && return
  if grep -q '^VERSION_CODENAME=bookworm' /etc/os-release; then
    # Debian 12's is older than the versioned tensor.
    unpack_from_suite trixie "$toolchains/dlpack" libdlpack-dev
    as_root cp -r "$toolchains"/dlpack/usr/include /usr/local/
  else
    need_packages libdlpack-dev
  fi
}

# For examples/python. Debian 12 has no nanobind, and its NumPy is older than DLPack's versioned tensor.
need_python() {
  compgen -G "$toolchains/python/conda-meta/nanobind-*" >/dev/null ||
    micromamba create -q -y -p "$toolchains/python" -c conda-forge python=3.12 'numpy>=2.3' 'nanobind>=2.5'
}

need_test_tools() {
  need_packages git python3
  need_catch2
  need_dlpack
  command -v mpicxx >/dev/null || need_packages libopenmpi-dev openmpi-bin
}

# Whether this nvcc is new enough, and accepts the system's C++ compiler.
nvcc_works() {
  [[ $("$1" --version 2>/dev/null) =~ release\ ([0-9]+)\.([0-9]+) ]] &&
    ((BASH_REMATCH[1] * 100 + BASH_REMATCH[2] >= 1205)) &&
    "$1" -std=c++20 -x cu -E /dev/null &>/dev/null
}

use_nvcc() {
  local nvcc
  nvcc=$(realpath "$(command -v "$1")")
  cmake_options+=(-DCMAKE_CUDA_COMPILER="$nvcc" -DCUDAToolkit_ROOT="${nvcc%/bin/nvcc}")
}

# need_cuda_from_conda VERSION PACKAGE...: installs that CUDA Toolkit as $toolchains/cuda-VERSION.
need_cuda_from_conda() {
  local prefix=$toolchains/cuda-$1
  compgen -G "$prefix/conda-meta/cuda-nvtx-dev-*" >/dev/null && return
  micromamba create -q -y -p "$prefix" -c conda-forge "cuda-version=$1" cuda-nvcc-impl cuda-cudart-dev "${@:2}" &&
    # NVTX is headers alone, so any version serves.
    micromamba install -q -y -p "$prefix" -c conda-forge --no-deps cuda-nvtx-dev=12.9
}

need_nvcc() {
  local nvcc version=12.9
  for nvcc in "${CUDACXX:-}" "${CUDA_HOME:-${CUDA_PATH:-}}/bin/nvcc" nvcc /usr/local/cuda{,-*}/bin/nvcc; do
    nvcc_works "$nvcc" && use_nvcc "$nvcc" && return
  done
  # Debian's and Ubuntu's own toolkits are too old. This one runs with any driver from CUDA 12.0 on.
  nvcc=$toolchains/cuda-$version/bin/nvcc
  command -v micromamba >/dev/null && need_cuda_from_conda $version cuda-profiler-api libcurand-dev &&
    nvcc_works "$nvcc" && use_nvcc "$nvcc" ||
    fail "Install NVIDIA's CUDA Toolkit, version 12.5 or later and new enough for your g++, and put its nvcc on the PATH."
}

need_hip_headers() {
  [[ -d $toolchains/hip/usr/include/hip ]] ||
    unpack_from_suite trixie "$toolchains/hip" libamdhip64-dev librocprim-dev libroctx-dev libroctx64-4
}

# For the test of the libraries' statuses, which links none of them.
need_hip_library_headers() {
  [[ -d $toolchains/hip-libraries/usr/include ]] ||
    unpack_from_suite trixie "$toolchains/hip-libraries" lib{hip{blas,fft,rand,solver,sparse},roc{blas,rand},rccl}-dev
}

# Without a ROCm install, assembles a prefix that is good for compiling and linking only: its
# headers and libraries are of different versions.
need_rocm() {
  [[ -d ${ROCM_PATH:-/opt/rocm} ]] || command -v hipconfig >/dev/null && return
  [[ ! -e /dev/kfd ]] || fail "This machine has an AMD GPU: install ROCm 5.7 or later (rocm-hip-sdk), or set ROCM_PATH."
  need_packages clang-19 lld-19 clang-tools-19 libclang-rt-19-dev
  need_hip_headers
  local rocm=$toolchains/rocm debian=$toolchains/hip/usr file
  if [[ ! -L $rocm/amdgcn ]]; then
    command -v micromamba >/dev/null || fail "Install ROCm 5.7 or later, or micromamba to compile without it."
    micromamba create -q -y -p "$rocm" -c conda-forge hip-runtime-amd=6.3.3 rocm-device-libs=6.4.3
    cp -r "$debian"/{include,share} "$rocm"/
    cp -P "$debian"/lib/*/libroctx64.so* "$rocm"/lib/
    for file in "$debian"/lib/*/cmake/hip/hip-config*.cmake; do
      sed -e 's#/lib/x86_64-linux-gnu#/lib#g' -e 's#LIST_DIR}/\.\./\.\./\.\./\.\./#LIST_DIR}/../../../#' \
        "$file" >"$rocm/lib/cmake/hip/${file##*/}"
    done
    ln -s lib/amdgcn "$rocm/amdgcn"
  fi
  cmake_options+=(-DCMAKE_HIP_COMPILER=clang++-19 -DCMAKE_PREFIX_PATH="$rocm"
    -DCMAKE_HIP_COMPILER_ROCM_ROOT="$rocm"
    -DCMAKE_HIP_FLAGS="--rocm-path=$rocm --start-no-unused-arguments -L$rocm/lib --end-no-unused-arguments"
    -DCMAKE_{EXE,MODULE,SHARED}_LINKER_FLAGS="-L$rocm/lib -Wl,-rpath,$rocm/lib")
}

# need_preset PRESET: the compilers and libraries of a preset. Sets cmake_options.
need_preset() {
  cmake_options=()
  grep -q "\"configurePreset\": \"$1\"" CMakePresets.json ||
    fail "There is no preset '$1'. Name one first, such as cpu, cuda or hip, and then any options."
  need_packages g++ cmake ninja-build libboost-dev libtbb-dev libhwy-dev
  case $1 in
    hip-nvidia* | all-nvidia)
      need_nvcc
      [[ -d ${ROCM_PATH:-/opt/rocm} ]] && return
      need_hip_headers
      cmake_options+=(-DSURI_HIP_INCLUDE_DIR="$toolchains/hip/usr/include")
      ;;
    all)
      need_nvcc
      need_rocm
      ;;
    hip*) need_rocm ;;
    cuda*) need_nvcc ;;
    clang*) need_packages clang-19 libomp-19-dev ;;
  esac
  # An empty list stands for the GPUs that are present.
  case $1 in
    all) cmake_options+=(-DCMAKE_{CUDA,HIP}_ARCHITECTURES=) ;;
    cuda* | *-nvidia*) cmake_options+=(-DCMAKE_CUDA_ARCHITECTURES=) ;;
    hip*) cmake_options+=(-DCMAKE_HIP_ARCHITECTURES=) ;;
  esac
  [[ $1 != *checked ]] || need_packages libboost-context-dev
}
