"""Write a folder that answers with ONNX Runtime, and needs no torch, transformers or hf-mrc."""

import argparse
import json

from hf_mrc.terminal import shown


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a folder or a Hub name; default is the bundled reader")
    parser.add_argument("folder", metavar="DIR", help="a new or empty folder")


def run(arguments: argparse.Namespace) -> None:
    from hf_mrc.exporting.export import export

    folder = export(arguments.model, arguments.folder)
    print(json.dumps({"folder": str(folder)}) if arguments.json else shown(folder / "answer.py"))
