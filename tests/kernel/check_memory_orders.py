"""Checks that each kernel of memory_orders.cpp has the instructions for its order and scope, and no others.

usage: check_memory_orders.py nvidia CUOBJDUMP OBJECT
       check_memory_orders.py amd COMMAND...       (which prints LLVM IR)
"""
import itertools
import re
import subprocess
import sys

OPERATIONS = ["load", "store", "add", "cas", "fence"]
ORDERS = ["relaxed", "acquire", "release", "acq_rel", "seq_cst"]
SCOPES = ["block", "device", "system"]
CASES = list(itertools.product(OPERATIONS, ORDERS, SCOPES))


def output_of(*command: str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def kernels_in(listing: str, start: str) -> dict[str, str]:
    parts = re.split(start, listing)
    return dict(zip(parts[1::2], parts[2::2]))


def effective_order(operation: str, order: str) -> str:
    """A load cannot release, and a store cannot acquire."""
    weakened = {"load": {"release": "relaxed", "acq_rel": "acquire"},
                "store": {"acquire": "relaxed", "acq_rel": "release"}}
    return weakened.get(operation, {}).get(order, order)


def expected_ptx(operation: str, order: str, scope: str) -> list[str]:
    """The instructions that order memory."""
    level = {"block": "cta", "device": "gpu", "system": "sys"}[scope]
    name = {"load": "ld", "store": "st", "fence": "fence"}.get(operation, "atom")
    if order == "relaxed":
        return []
    if order == "seq_cst":
        return [f"fence.sc.{level}"] + ([f"{name}.acquire.{level}"] if name in ("ld", "atom") else [])
    return [f"{name}.{'acq_rel' if name == 'fence' else order}.{level}"]


def check_nvidia(cuobjdump: str, file: str) -> list[str]:
    ptx = kernels_in(output_of(cuobjdump, "-ptx", file), r"\.entry (\w+)")
    wrong = []
    for operation, order, scope in CASES:
        name = f"{operation}__{order}__{scope}"
        found = re.findall(r"\bmembar\.\w+|\b\w+\.(?:sc|acquire|release|acq_rel)\.\w+", ptx[name])
        if found != (expected := expected_ptx(operation, effective_order(operation, order), scope)):
            wrong.append(f"{name} has {found}, not {expected}")
    sass = kernels_in(output_of(cuobjdump, "-sass", file), r"Function : (\w+)")
    # No result is returned, one lane adds for its warp, and shared memory has its own instruction.
    for name, instruction in [("count_in_global", r"\bREDG?\."), ("count_in_global", r"\bVOTEU?\."),
                              ("count_in_shared", r"\bATOMS\.")]:
        if not re.search(instruction, sass[name]):
            wrong.append(f"{name} lacks {instruction}")
    return wrong


def check_amd(*command: str) -> list[str]:
    listing = output_of(*command)
    kernels = kernels_in(listing, r"\ndefine [^@]*@(\w+)")
    version = re.search(r"clang version (\d+)", listing)
    promotes_orders = version is not None and int(version[1]) < 21
    wrong = []
    for operation, order, scope in CASES:
        name = f"{operation}__{order}__{scope}"
        order = effective_order(operation, order)
        if promotes_orders and order != "relaxed" and operation != "fence":
            order = "seq_cst"
        instruction = {"load": "load atomic", "store": "store atomic", "add": "atomicrmw", "cas": "cmpxchg",
                       "fence": "fence"}[operation]
        level = {"block": "workgroup", "device": "agent", "system": ""}[scope]
        expected = [(instruction, level, order.replace("relaxed", "monotonic"))]
        if (operation, order) == ("fence", "relaxed"):
            expected = []
        found = re.findall(r'\b(load atomic|store atomic|atomicrmw|cmpxchg|fence)\b.*?(?: syncscope\("(.*?)"\))? '
                           r"(monotonic|acquire|release|acq_rel|seq_cst)\b", kernels[name])
        # A scope that ends in "one-as" orders a single address space, which only a relaxed operation may do.
        if order == "relaxed":
            found = [(what, re.sub("-?one-as", "", where), how) for what, where, how in found]
        if found != expected:
            wrong.append(f"{name} has {found}, not {expected}")
    return wrong


def main() -> None:
    wrong = check_nvidia(*sys.argv[2:]) if sys.argv[1] == "nvidia" else check_amd(*sys.argv[2:])
    if wrong:
        sys.exit("\n".join(wrong))
    print(f"{len(CASES)} kernels have the right instructions")


main()
