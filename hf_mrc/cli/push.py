"""Upload a checkpoint to the Hub, with its code and a model card, in one commit."""

import argparse
import json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a saved model; default, fast and cloze are the bundled ones")
    parser.add_argument("repo_id", metavar="REPO_ID", help="such as user/model; it is made if need be")
    parser.add_argument("--private", action="store_true", help="make a new repository private; refuse a public one")
    parser.add_argument(
        "--rerank", action=argparse.BooleanOptionalAction, help="upload the re-ranker, which holds training text"
    )


def run(arguments: argparse.Namespace) -> None:
    from hf_mrc.hub.upload import push

    url = push(arguments.folder, arguments.repo_id, private=arguments.private, rerank=arguments.rerank)
    print(json.dumps({"repo_id": url.repo_id, "url": str(url)}) if arguments.json else str(url))
