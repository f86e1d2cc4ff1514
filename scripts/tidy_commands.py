"""Usage: tidy_commands.py <COMPILE_COMMANDS >COMPILE_COMMANDS

Rewrites the build's compilation database for clang-tidy. The GPU source is checked as the CUDA
emulator and one HIP emulator compile it. Each file is read with the build's own standard library,
and without the precompiled header, so that one which lacks an include fails here.
"""

import json
import re
import subprocess
import sys


def library_flags(compiler: str) -> str:
    """Clang would otherwise take the C++ headers of whichever GCC the distribution has."""
    search = subprocess.run(
        [compiler, "-xc++", "-E", "-v", "-"], input="", capture_output=True, text=True, check=True
    )
    folders = re.findall(r"^ (/\S*/c\+\+\S*)$", search.stderr, re.MULTILINE)
    return " -nostdinc++" + "".join(f" -isystem {folder}" for folder in folders)


def main() -> None:
    entries = [
        entry
        for entry in json.load(sys.stdin)
        if "nvcc" not in entry["command"].split()[0] and "hip32" not in entry["command"]
    ]
    flags = library_flags(entries[0]["command"].split()[0])
    for entry in entries:
        entry["command"] = re.sub(r" -include \S*cmake_pch\S*", "", entry["command"]) + flags
    json.dump(entries, sys.stdout)


if __name__ == "__main__":
    main()
