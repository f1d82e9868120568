#!/usr/bin/env python3
"""Copies the licences of conda packages, each given by its name or by one of its files.

    conda_notices.py ENVIRONMENT DESTINATION PACKAGE...
"""

import json
import shutil
import sys
from pathlib import Path


def main(environment: Path, destination: Path, wanted: list[str]) -> None:
    records = [json.loads(path.read_text()) for path in environment.glob("conda-meta/*.json")]
    for word in wanted:
        record = next(record for record in records if word == record["name"] or word in record["files"])
        unpacked = Path(record["extracted_package_dir"])
        if not unpacked.is_dir():
            sys.exit(f"package: {unpacked}, which has a licence, is gone; remove {environment} and run this again")
        folder = destination / record["name"]
        folder.mkdir(exist_ok=True)
        if word != record["name"]:
            with open(destination / "LIBRARIES", "a") as index:
                print(Path(word).name, record["name"], file=index)
        about = f"{record['name']} {record['version']}, as built by conda-forge. Licence: {record['license']}\n"
        (folder / "README").write_text(about)
        for text in [*unpacked.glob("info/licenses/**/*"), *unpacked.glob("share/licenses/**/*")]:
            if text.is_file():
                shutil.copyfile(text, folder / text.name)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
