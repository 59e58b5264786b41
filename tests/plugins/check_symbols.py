"""Fails if the object files of two backends define one symbol in different ways.

The dynamic linker keeps one definition of each symbol, so the other backend would run the wrong code.
"""

import argparse
import itertools
import re
import subprocess
import sys
from dataclasses import dataclass, field

BACKEND_NAME = re.compile(r"cuda|hip|Cuda|Hip")


@dataclass
class Definition:
    is_weak: bool
    compiler: str
    references: set[str] = field(default_factory=set)
    code: list[str] = field(default_factory=list)


def output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def definitions(path: str, reads_code: bool) -> dict[str, Definition]:
    compiler = "clang" if "clang" in output("readelf", "-p", ".comment", path) else "gcc"
    symbols = [line.split()[:2] for line in output("nm", "--portability", "--extern-only", path).splitlines()]
    external = {name for name, _ in symbols}
    found = {name: Definition(kind in "WVu", compiler) for name, kind in symbols if kind not in "Uwv"}
    # Each inline function has a section of its own.
    current = None
    for line in output("readelf", "--relocs", "--wide", path).splitlines():
        if line.startswith("Relocation section"):
            current = found.get(line.split("'")[1].rpartition(".")[2])
        elif current:
            current.references |= set(line.split()[4:5]) & external
    if reads_code:
        for line in output("objdump", "--disassemble", path).splitlines():
            if label := re.fullmatch(r"[0-9a-f]+ <(.+)>:", line):
                current = found.get(label[1])
            elif current and (instruction := re.match(r"\s+[0-9a-f]+:\t([^\t]+)", line)):
                current.code.append(instruction[1])
    return found


def difference(a: Definition, b: Definition) -> str | None:
    if not (a.is_weak and b.is_weak):
        return "is not inline"
    if uses := sorted(name for name in a.references ^ b.references if BACKEND_NAME.search(name)):
        return f"uses {uses[0]} in only one"
    if a.compiler == b.compiler == "gcc" and a.code != b.code:
        return "has different code"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", nargs="+", action="append", required=True, help="one backend's object files")
    parser.add_argument("--unoptimised", action="store_true", help="one source then gives the same code")
    parser.add_argument("--entry", help="a symbol that is only ever found with dlsym")
    options = parser.parse_args()
    backends = [dict(item for path in paths for item in definitions(path, options.unoptimised).items())
                for paths in options.backend]
    findings = set()
    common = 0
    for a, b in itertools.combinations(backends, 2):
        for name in (a.keys() & b.keys()) - {options.entry}:
            common += 1
            if reason := difference(a[name], b[name]):
                findings.add(f"{name} {reason}")
    print(subprocess.run("c++filt", input="\n".join(sorted(findings)), capture_output=True, text=True,
                         check=True).stdout)
    print(f"{len(findings)} of {common} common symbols differ")
    return 1 if findings or not common else 0


if __name__ == "__main__":
    sys.exit(main())
