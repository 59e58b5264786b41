# Reads the PTX of `nvcc -G`, and reports each use of a null address that a kernel can reach.
#
# Each variable's value is copied by a `mov` there, so a program's own null pointer never counts as a
# constant: only an address that nvcc wrote in place does.

function note(finding) {
  if (!((current, place) in is_noted)) {
    is_noted[current, place]
    findings++
    finding_function[findings] = current
    finding_place[findings] = place
    finding_text[findings] = finding
  }
}

function refer(from, to) {
  if (!((from, to) in call_place)) {
    call_place[from, to] = place
    callees[from] = callees[from] " " to
  }
}

function refer_to_names(from, text,    names, count, i) {
  count = split(text, names, /[^A-Za-z0-9_$]+/)
  for (i = 1; i <= count; i++)
    if (names[i] in is_symbol && names[i] != from) refer(from, names[i])
}

function is_constant(operand) { return operand ~ /^-?[0-9]+$/ || operand in is_number }

# Whether a function uses the memory that a parameter points to. `when` is "first", for before any branch, or "ever".
function uses(name, position, when, depth,    calls, count, i) {
  if ((name, position, when) in is_used) return 1
  count = depth < 8 ? split(forwarded[name, position, when], calls, " ") : 0
  for (i = 1; i < count; i += 2)
    if (uses(calls[i], calls[i + 1], when, depth + 1)) return 1
  return 0
}

function location(where,    parts) {
  split(where, parts, " ")
  return file[parts[1]] ":" parts[2]
}

# libstdc++ puts these in most of its functions. They call the host only to report a broken precondition.
function is_library_assertion(where,    parts, line, i) {
  split(where, parts, " ")
  for (i = 0; i < parts[2] + 0 && (getline line < file[parts[1]]) > 0; i++) continue
  close(file[parts[1]])
  return line ~ /__glibcxx_(assert|requires)/
}

$1 == ".file" {
  file[$2] = $0
  sub(/^[^"]*"/, "", file[$2])
  sub(/".*/, "", file[$2])
  next
}
$1 == ".section" { in_debug_section = 1 }
in_debug_section { next }
$1 == ".loc" {
  place = $2 " " $3
  next
}

/^(\.[a-z]+ +)*\.(func|entry)/ {
  current = $0
  sub(/^(\.[a-z]+ +)+(\([^)]*\) *)?/, "", current)
  sub(/[^A-Za-z0-9_$].*/, "", current)
  is_symbol[current]
  if (/\.entry/ || (is_relocatable && $1 == ".visible")) queue[++queued] = current
  split("", is_number)
  split("", is_null)
  split("", parameter_in)
  is_first_block = 1
  next
}
# A table of functions, such as a class's virtual ones.
/^(\.[a-z]+ +)*\.(global|const) .*=/ {
  table = substr($0, 1, index($0, "=") - 1)
  sub(/(\[[0-9]*\])? *$/, "", table)
  sub(/.* /, "", table)
  is_symbol[table]
  if (/_Z/) refer_to_names(table, substr($0, index($0, "=")))
  next
}

$1 ~ /^call/ {
  awaits_callee = 1
  # The callee is on this line or the next.
  sub(/^[ \t]*call[.a-z]* *(\([^)]*\), *)?/, "")
  if (NF == 0) next
}
awaits_callee {
  awaits_callee = 0
  callee = $1
  sub(/[,;]/, "", callee)
  if (callee in is_null) {
    note("calls a host function")
  } else if (callee in is_symbol) {
    refer(current, callee)
    for (position in argument) {
      if (argument[position] in parameter_in) {
        key = current SUBSEP parameter_in[argument[position]]
        forwarded[key, "ever"] = forwarded[key, "ever"] " " callee " " position
        if (is_first_block) forwarded[key, "first"] = forwarded[key, "first"] " " callee " " position
      }
      if (argument[position] in is_null || argument[position] == "0") {
        null_arguments++
        null_argument[null_arguments] = current SUBSEP place SUBSEP callee SUBSEP position
      }
    }
  }
  split("", argument)
  next
}
$1 ~ /^@/ || $1 ~ /^bra/ { is_first_block = 0 }

$1 ~ /^(mov|cvt|cvta|shl|mul|add|ld|st)\./ {
  gsub(/[,;]/, " ")
  if ($1 ~ /^st\.param/) {
    if ($1 ~ /64$/ && match($2, /^\[param[0-9]+/)) argument[substr($2, 7, RLENGTH - 6)] = $3
    if ($2 ~ /func_retval/ && $3 in parameter_in) is_used[current, parameter_in[$3], "ever"]
  } else if ($1 ~ /^ld\.param/) {
    if (match($3, /_param_[0-9]+/)) parameter_in[$2] = substr($3, RSTART + 7, RLENGTH - 7)
  } else if ($1 ~ /^(ld|st)\./) {
    address = match($0, /\[%rd[0-9]+/) ? substr($0, RSTART + 1, RLENGTH - 1) : ""
    if ($1 !~ /shared|local|const/ && address in is_number) note("uses a host variable")
    if (address in parameter_in) is_used[current, parameter_in[address], "ever"]
    if (address in parameter_in && is_first_block) is_used[current, parameter_in[address], "first"]
  } else if ($1 ~ /^mov\.[bu]64/ && $3 ~ /^[0-9]+$/) {
    is_number[$2]
    if ($3 == "0") is_null[$2]
  } else if ($1 ~ /^(shl\.b64|mul\.(lo\.[su]64|wide)|cvt\.[su]64\.[su](8|16|32))/ ||
             ($1 ~ /^add\.s64/ && is_constant($3) && is_constant($4))) {
    # An array's offset, which is its element's address if the array is at 0.
    is_number[$2]
  } else if ($3 in parameter_in && $1 ~ /^(mov|add)/) {
    parameter_in[$2] = parameter_in[$3]
  } else if ($3 in is_symbol) {
    refer(current, $3)
  }
}

END {
  for (i = 1; i <= null_arguments; i++) {
    split(null_argument[i], parts, SUBSEP)
    current = parts[1]
    place = parts[2]
    # A program may pass a null pointer that is used under some condition, but never a null `this`.
    is_this = parts[3] ~ /^_ZNK/ && parts[4] == 0
    if (uses(parts[3], parts[4], is_this ? "ever" : "first", 0)) note("uses a host variable")
  }

  for (i = 1; i <= queued; i++) caller[queue[i]] = ""
  for (i = 1; i <= queued; i++) {
    count = split(callees[queue[i]], names, " ")
    for (j = 1; j <= count; j++) {
      if (names[j] in caller) continue
      caller[names[j]] = queue[i]
      queue[++queued] = names[j]
    }
  }

  for (i = 1; i <= findings && errors < 10; i++) {
    name = finding_function[i]
    if (!(name in caller) || finding_place[i] in is_reported || is_library_assertion(finding_place[i])) continue
    is_reported[finding_place[i]]
    errors++
    print location(finding_place[i]) ": error: device code " finding_text[i] " here, which nvcc would drop"
    for (; caller[name] != ""; name = caller[name])
      if (call_place[caller[name], name] != "") print location(call_place[caller[name], name]) ": note: called from here"
  }
  if (errors) {
    print "note: a constexpr function runs in a kernel only if all that it uses does. Mark what it calls SURI_FN,"
    print "note: and do without throwing functions such as at(). For arithmetic on std::complex, use suri::Complex."
    exit 1
  }
}
