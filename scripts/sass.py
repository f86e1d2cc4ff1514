"""Usage: sass.py MODULE [ARCHITECTURE]

Prints what the machine code of the CUDA module says of each kernel, for sm_90 unless another is
named: its registers and spills, and of its hot loop the length, the most global loads in flight,
and for alignment the instructions a cell. cuobjdump and nvdisasm must be on PATH.
"""

import re
import subprocess
import sys
from dataclasses import dataclass

ARITHMETIC = re.compile(r"IDP|IMMA|IGMMA|VIADDMNMX|VIMNMX3|DFMA|DADD|DMUL")
# A cell of Gotoh's recurrence extends two gaps, each by one add-and-maximum.
GAP_STEPS_IN_A_CELL = 2


@dataclass
class Instruction:
    address: int
    opcode: str
    operands: str

    def registers(self) -> list[int]:
        return [int(number) for number in re.findall(r"\bR(\d+)", self.operands)]


def run(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def sections(text: str, architecture: str, heading: str) -> dict[str, str]:
    """The text under each function's heading, in the parts of a listing for one architecture."""
    found: dict[str, str] = {}
    for part in text.split("Fatbin elf code:"):
        if re.search(rf"arch = {architecture}a?\n", part):
            pieces = re.split(heading, part)
            found.update(zip(pieces[1::2], pieces[2::2], strict=True))
    return found


def parse(listing: str) -> list[Instruction]:
    lines = re.findall(r"/\*([0-9a-f]{4,})\*/\s+(?:@!?U?P\w+ )?(\S+?)(?: ([^;]*))? ?;", listing)
    return [Instruction(int(address, 16), opcode, operands) for address, opcode, operands in lines]


def hot_loop(code: list[Instruction]) -> list[Instruction]:
    """Of the loops that hold no other, the one with the most arithmetic."""
    ranges = []
    for branch in code:
        target = re.search(r"0x([0-9a-f]+)", branch.operands)
        if branch.opcode.startswith("BRA") and target and int(target[1], 16) < branch.address:
            ranges.append((int(target[1], 16), branch.address))
    loops = [
        [each for each in code if first <= each.address <= last]
        for first, last in ranges
        if not any(first <= a and b < last for a, b in ranges)
    ]
    return max(
        loops, default=[], key=lambda loop: sum(bool(ARITHMETIC.match(i.opcode)) for i in loop)
    )


def loads_in_flight(loop: list[Instruction]) -> int:
    """The most loads of 16 bytes that have been issued, and whose results nothing has read yet."""
    pending: list[range] = []
    most = 0
    for instruction in loop * 2:  # a load may wait for the next turn
        registers = instruction.registers()
        pending = [load for load in pending if not any(number in load for number in registers)]
        if re.match(r"LDG\..*128", instruction.opcode):
            pending.append(range(registers[0], registers[0] + 4))
            most = max(most, len(pending))
    return most


def instructions_a_cell(loop: list[Instruction]) -> str:
    steps = [each.opcode for each in loop if each.opcode.startswith("VIADDMNMX")]
    cells = sum(2 if "16x2" in step else 1 for step in steps) / GAP_STEPS_IN_A_CELL
    return f"{len(loop) / cells:.2f}" if cells else ""


def short_name(symbol: str) -> str:
    name = re.sub(r"\(anonymous namespace\)::|\w+::|^void ", "", run("c++filt", symbol).strip())
    return name[: name.rindex("(")]


def main() -> None:
    module = sys.argv[1]
    architecture = sys.argv[2] if len(sys.argv) > 2 else "sm_90"
    listings = sections(run("cuobjdump", "-sass", module), architecture, r"Function : (\S+)")
    resources = sections(run("cuobjdump", "-res-usage", module), architecture, r"Function (\S+):")
    if not listings:
        sys.exit(f"{module} has no machine code for {architecture}.")
    print("| Kernel | Registers | Spills | Hot loop | 16-byte loads in flight | A cell |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, symbol in sorted((short_name(symbol), symbol) for symbol in listings):
        code = parse(listings[symbol])
        loop = hot_loop(code)
        registers = re.findall(r"REG:(\d+)", resources[symbol])[0]
        spills = sum(each.opcode.startswith("STL") for each in code)
        cell = instructions_a_cell(loop) if re.match("local_search|sweep", name) else ""
        figures = (f"`{name}`", registers, spills, len(loop), loads_in_flight(loop), cell)
        print("|", " | ".join(map(str, figures)), "|")


if __name__ == "__main__":
    main()
