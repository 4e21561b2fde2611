"""Records what this release offers, for every later one to keep: python -m tests.releases.record <name>"""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.parts.gateway import embedded_bay
from tests.releases.surfaces import read_surfaces

HERE = Path(__file__).parent


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.releases.record")
    parser.add_argument("name", help="The release's version or commit, which names its folder.")
    folder = HERE / parser.parse_args().name
    if folder.exists():
        parser.error(f"{folder.name} exists, and a release's record never changes. Give a new name.")
    with TemporaryDirectory() as scratch, embedded_bay(Path(scratch) / "data") as bay:
        surfaces = read_surfaces(bay.new_project())
    folder.mkdir()
    for name, surface in surfaces.items():
        (folder / f"{name}.json").write_text(json.dumps(surface, indent=1) + "\n", encoding="utf-8")


def recorded_names():
    return sorted({file.parent.name for file in HERE.glob("*/*.json")})


def read_record(name):
    return {file.stem: json.loads(file.read_bytes()) for file in (HERE / name).glob("*.json")}


if __name__ == "__main__":
    main()
