"""Checks in machine code that no kernel reads global memory before it has waited for the kernel before.

usage: check_overlap.py CUOBJDUMP OBJECT
"""
import re
import subprocess
import sys

WAIT = "ACQBULK"
LOAD = re.compile(r"\b(LDG|LD|LDGSTS|ATOMG|ATOM|TLD|TEX)\b")
INSTRUCTION = re.compile(r"/\*([0-9a-f]{4,})\*/\s+(.*?);")


def loads_on_the_way_to_a_wait(code: dict[int, str]) -> list[str]:
    """Follows the control flow backwards from each wait."""
    addresses = list(code)
    sources: dict[int, list[int]] = {address: [] for address in addresses}
    for address, following in zip(addresses, addresses[1:]):
        text = code[address]
        if target := re.search(r"\b(?:BRA|CALL)\b.*0x([0-9a-f]+)", text):
            sources[int(target[1], 16)].append(address)
        if not re.match(r"EXIT|RET|BRA 0x", text):
            sources[following].append(address)
    pending = [address for address, text in code.items() if WAIT in text]
    seen = set(pending)
    while pending:
        fresh = set(sources[pending.pop()]) - seen
        seen |= fresh
        pending += fresh
    return [code[address] for address in sorted(seen) if LOAD.search(code[address])]


def main() -> None:
    listing = subprocess.run([sys.argv[1], "-sass", sys.argv[2]], capture_output=True, text=True, check=True).stdout
    waiting = 0
    for kernel in listing.split("Function : ")[1:]:
        code = {int(address, 16): text for address, text in INSTRUCTION.findall(kernel)}
        waiting += WAIT in kernel
        if early := loads_on_the_way_to_a_wait(code):
            sys.exit(f"{kernel.split()[0]} loads before its wait: {early}")
    if waiting < 6:
        sys.exit(f"only {waiting} kernels wait")
    print(f"{waiting} kernels load nothing before their wait")


main()
