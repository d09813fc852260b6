#!/usr/bin/env python3
"""Write files into a C source as gbd_embedded_files: embed.py OUTPUT FILE..."""

import sys
from pathlib import Path


def entry(path: Path) -> str:
    content = path.read_bytes()
    array = ",".join(map(str, content))
    return f'    {{"{path.name}", {{(const unsigned char[]){{{array}}}, {len(content)}}}}},\n'


def main() -> None:
    output, *inputs = map(Path, sys.argv[1:])
    output.write_text(
        '#include "daemon/catalog/embedded.h"\n\n'
        "const gb_source_file gbd_embedded_files[] = {\n"
        + "".join(map(entry, inputs))
        + "    {0},\n};\n"
    )


if __name__ == "__main__":
    main()
