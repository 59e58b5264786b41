# Merges a target's C++ flags into the command line of nvcc or Clang. Part of `compile`.

is_in() {
  local other
  for other in "${@:2}"; do [[ $other != "$1" ]] || return 0; done
  return 1
}

# Adds to host_flags what the target gives to C++ files alone, such as OpenMP::OpenMP_CXX's flag.
add_cxx_options() {
  local option
  for option in "${cxx_options[@]}"; do
    if is_in "$option" "${kernel_options[@]}"; then
      continue
    elif [[ $option == SHELL:* ]]; then
      mapfile -t -O "${#host_flags[@]}" host_flags < <(xargs printf '%s\n' <<<"${option#SHELL:}")
    else
      host_flags+=("$option")
    fi
  done
}

# Sets `dialect` and `standard` as CMake does for C++ files. A flag among the target's options has the last word.
choose_standard() {
  local flag
  dialect=c++ standard=20
  [[ ${setting[extensions]} == 0 ]] || dialect=gnu++
  for flag in "${features[@]}"; do
    [[ $flag != *_std_2[3-9] ]] || ((${flag##*_} < standard)) || standard=${flag##*_}
  done
  for flag in "${cxx_options[@]}" "${kernel_options[@]}"; do
    [[ $flag =~ ^--?std=(c|gnu)\+\+(2.)$ ]] || continue
    dialect=${BASH_REMATCH[1]}++
    case ${BASH_REMATCH[2]} in
      2a) standard=20 ;;
      2b) standard=23 ;;
      2c) standard=26 ;;
      *) standard=${BASH_REMATCH[2]} ;;
    esac
  done
}

# keep_accepted COMMAND...: takes out of host_flags those that the command does not know.
keep_accepted() {
  local flag kept=() probe=("$@" -Werror -fsyntax-only -x c++ /dev/null)
  "${probe[@]}" "${host_flags[@]}" &>/dev/null && return
  for flag in "${host_flags[@]}"; do
    if [[ $flag != -[fmWg]?* ]] || "${probe[@]}" "$flag" &>/dev/null; then kept+=("$flag"); fi
  done
  host_flags=("${kept[@]}")
}

# nvcc splits this option's value at commas, takes off one level of backslashes, and hands it to a shell.
add_for_nvcc() {
  local quoted
  case $1 in
    # These would report, or fail to link, the code that nvcc generates.
    -pedantic* | -Wpedantic | -Werror=pedantic | -Wold-style-cast | -Werror=old-style-cast | -Wextra-semi | -flto*) return ;;
    # nvcc does not learn these from the host compiler, and its device code would disagree with the host's.
    -funsigned-char) arguments+=(-Xcudafe=--unsigned_chars) ;;
    -fshort-enums | -fshort-wchar | -fpack-struct*)
      echo "suri: error: nvcc cannot give device code the layout that $1 gives host code." >&2
      exit 1
      ;;
    # Clang's OpenMP library serves GCC's calls too.
    -fopenmp=*) set -- -fopenmp ;;
  esac
  printf -v quoted %q "$1"
  quoted=${quoted//\\/\\\\}
  quoted=${quoted//\"/\\\"}
  arguments+=("-Xcompiler=${quoted//,/\\,}")
}

add_for_clang() {
  case $1 in
    -flto*) ;;
    # These are about generating the host's code. Device code must agree with it on the rest.
    -f*sanitize* | -f*math* | -ffp-* | -f*profile* | -*coverage* | -f*stack-* | -fcf-protection* | -pg)
      arguments+=(-Xarch_host "$1")
      ;;
    *) arguments+=("$1") ;;
  esac
}

# merge_host_flags ARGUMENT...: sets `arguments`. The C++ flags go first, so that flags for CUDA or HIP win.
merge_host_flags() {
  local argument previous='' index own=() is_nvcc=0
  [[ ${setting[compiler_id]} != NVIDIA ]] || is_nvcc=1
  arguments=()
  add_cxx_options
  choose_standard

  while (($#)); do
    argument=$1
    shift
    if [[ $previous == -X* || $previous == --*-options ]]; then
      own+=("$argument")
    elif [[ $argument == -DSURI_KERNEL_FILE || $argument =~ ^--?std= ]]; then
      :
    elif is_in "$argument" "${default_flags[@]}"; then
      for index in "${!default_flags[@]}"; do
        [[ ${default_flags[index]} != "$argument" ]] || unset 'default_flags[index]'
      done
      [[ $is_nvcc == 1 || $argument != -O* ]] || own+=(-Xarch_device "$argument")
    elif ((is_nvcc)) && is_host_flag_that_nvcc_misreads "$argument" "${1:-}"; then
      host_flags+=("$argument")
    else
      own+=("$argument")
    fi
    previous=$argument
  done

  if ((is_nvcc)); then
    [[ ${setting[same_compiler]} == 1 ]] || keep_accepted "${setting[host_compiler]:-gcc}"
    if ((standard > 20)) && [[ $("$compiler" --help) != *"'c++$standard'"* ]]; then
      echo "suri: warning: this nvcc lacks C++$standard, so a kernel file is compiled as C++20." >&2
      standard=20
    fi
    arguments+=("-std=c++$standard")
    [[ $dialect == c++ ]] || add_for_nvcc "-std=$dialect$standard"
    for argument in "${host_flags[@]}"; do [[ $argument =~ ^--?std= ]] || add_for_nvcc "$argument"; done
  else
    [[ ${setting[same_compiler]} == 1 ]] || keep_accepted "$compiler" -Wno-unused-command-line-argument
    # C++ flags often hold options for the linker.
    arguments+=("-std=$dialect$standard" --start-no-unused-arguments)
    for argument in "${host_flags[@]}"; do [[ $argument =~ ^--?std= ]] || add_for_clang "$argument"; done
    arguments+=(--end-no-unused-arguments)
  fi
  arguments+=("${own[@]}")
}

# is_host_flag_that_nvcc_misreads ARGUMENT NEXT: nvcc has options of these names, and forwards all others.
is_host_flag_that_nvcc_misreads() {
  local own_kinds='^(all-warnings|cross-execution|reorder|deprecated-decl|default-stream|missing-launch|ext-lambda)'
  case $1 in
    -O | -O[gsz] | -Ofast | -pedantic* | -Wpedantic | -Wold-style-cast | -Wextra-semi | -flto*) return 0 ;;
    -funsigned-char | -fshort-enums | -fshort-wchar | -fpack-struct*) return 0 ;;
    -Werror) [[ ! $2 =~ $own_kinds ]] ;;
    -Werror=*) [[ ! ${1#*=} =~ $own_kinds ]] ;;
    *) return 1 ;;
  esac
}
