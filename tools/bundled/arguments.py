"""The command line that the rebuilding commands share."""

import argparse
from pathlib import Path


def parse_folders(module: str, description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog=f"python -m {module}", description=description)
    parser.add_argument("data", type=Path, help="the folder with the files that the reader's card lists")
    parser.add_argument("output", type=Path, help="gets a folder for each stage; the reader ends up in packed/")
    return parser.parse_args()
