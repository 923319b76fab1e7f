"""Join trained readers into one model that averages their probabilities."""

import argparse
import json

from hf_mrc.terminal import shown


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("members", nargs="+", metavar="MODEL", help="two or more: all R-Nets, or all AoA readers")
    parser.add_argument("--output", required=True, metavar="DIR", help="a new or empty folder")


def run(arguments: argparse.Namespace) -> None:
    from hf_mrc.training.ensemble import ensemble

    folder = ensemble(arguments.members, arguments.output)
    print(json.dumps({"folder": str(folder)}) if arguments.json else shown(folder))
