# Refuses device code that reaches host code. Part of `compile`.
#
# nvcc does not check what a constexpr function without __device__ refers to. It puts a null address for each
# host function or variable there, and the optimiser then deletes the code that leads to it. Unoptimised PTX
# still has those addresses, so the file is compiled to that too, side by side with the real compile.

# compile_and_check ARGUMENT...
compile_and_check() {
  local argument object='' skip='' architecture=() is_relocatable=0 is_compile=0 common=()
  for argument; do
    if [[ $skip ]]; then
      [[ $skip != -o ]] || object=$argument
      [[ $skip != *@(arch|code)* ]] || name_architecture "$argument"
      skip=''
      continue
    fi
    case $argument in
      -o | -M[TF] | -arch | --gpu-architecture | -gencode | --generate-code | -code | --gpu-code | -dopt | --dopt | -Ofc)
        skip=$argument
        ;;
      -arch=* | --gpu-architecture=* | -gencode=* | --generate-code=*) name_architecture "$argument" ;;
      -c | -ptx | -cubin | -fatbin) is_compile=1 ;;
      -dc) is_compile=1 is_relocatable=1 common+=(-rdc=true) ;;
      -rdc=true | --relocatable-device-code=true) is_relocatable=1 common+=("$argument") ;;
      -MD | -MMD | -MP | -code=* | --gpu-code=* | -dopt=* | --dopt=* | -Ofc=* | --Ofast-compile=*) ;;
      -dlto | --dlink-time-opt | -lineinfo | --generate-line-info | -keep | --keep | -save-temps | --save-temps) ;;
      *) common+=("$argument") ;;
    esac
  done
  ((is_compile)) && [[ $object ]] || exec "${launchers[@]}" "$compiler" "$@"

  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  "$compiler" "${common[@]}" "${architecture[@]}" -w -G -ptx -o "$scratch/ptx" &>"$scratch/log" &
  local check=$! status=0
  "${launchers[@]}" "$compiler" "$@" || status=$?
  if ! wait "$check"; then
    ((status == 0)) || return "$status"
    cat "$scratch/log" >&2
    echo "suri: error: the file does not compile with -G. Set SURI_CHECK_HOST_REFERENCES to OFF to do without." >&2
    status=1
  elif ((status == 0)); then
    awk -v is_relocatable="$is_relocatable" -f "$here/host_references.awk" "$scratch/ptx" >&2 || status=1
  fi
  ((status == 0)) || rm -f "$object"
  return "$status"
}

# Sets `architecture`. PTX is for one, and the last that is named serves.
name_architecture() {
  if [[ $1 =~ (compute|sm)_([0-9]+[a-z]?) ]]; then
    architecture=("-arch=compute_${BASH_REMATCH[2]}")
  elif [[ $1 == *native ]]; then
    architecture=(-arch=native)
  fi
}
