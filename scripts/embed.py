#!/usr/bin/env python3
"""Write files into a C source as an array of gb_source_file: embed.py NAME OUTPUT FILE..."""

import sys
from pathlib import Path


def entry(path: Path) -> str:
    content = path.read_bytes()
    array = ",".join(map(str, content + b"\0"))
    return f'    {{"{path.name}", {{(const unsigned char[]){{{array}}}, {len(content)}}}}},\n'


def main() -> None:
    name = sys.argv[1]
    output, *inputs = map(Path, sys.argv[2:])
    output.write_text(
        '#include "descriptor/descriptor.h"\n\n'
        f"const gb_source_file {name}[] = {{\n" + "".join(map(entry, inputs)) + "    {0},\n};\n"
    )


if __name__ == "__main__":
    main()
