"""Upload a checkpoint to the Hub, with its code and a model card, in one commit."""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

from hf_mrc.answering.loading import load_checkpoint
from hf_mrc.checkpoint import older_code_among
from hf_mrc.errors import InputError
from hf_mrc.modeling import reranker_file
from hf_mrc.modeling.reader_config import ReaderConfig
from hf_mrc.pretrained import locate
from hf_mrc.reranking import reranker_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a saved model; default is the bundled one")
    parser.add_argument("repo_id", metavar="REPO_ID", help="such as user/model; it is made if need be")
    parser.add_argument("--private", action="store_true", help="make a new repository private; refuse a public one")
    parser.add_argument("--no-rerank", action="store_true", help="leave out the re-ranker, which holds training text")


def run(arguments: argparse.Namespace) -> None:
    from huggingface_hub import HfApi

    from hf_mrc.hub import card, uploading

    folder = Path(locate(arguments.folder))
    if not arguments.folder or not folder.is_dir():
        raise InputError(f"There is no model folder {arguments.folder!r}.")
    model, tokenizer = load_checkpoint(str(folder))
    if not isinstance(model.config, ReaderConfig):
        raise InputError(f"{folder} is a {model.config.model_type} model. Push it with `hf upload`.")
    if arguments.no_rerank and model.config.model_type == "aoa":
        model.config.has_reranker = False
    elif model.config.model_type == "aoa":
        reranker_of(model)  # Refuses a damaged file.
    if model.config.vector_source:
        model.config.vector_source = card.public_name(model.config.vector_source)
    uploading.warn_of_reranker(model, "stop this and add --no-rerank")
    if json.loads((folder / "config.json").read_text(encoding="utf-8")).get("dtype") == "float16":
        model.half()
    api = HfApi()
    try:
        # Saved anew, so that neither the optimizer's state nor any other file of the folder is uploaded.
        with tempfile.TemporaryDirectory() as staged:
            repository = api.create_repo(arguments.repo_id, private=arguments.private or None, exist_ok=True)
            name = repository.repo_id
            info = api.model_info(name)
            if arguments.private and not info.private:
                raise InputError(f"{name} exists and is public. Make it private first, or push without --private.")
            model.save_pretrained(staged)
            tokenizer.save_pretrained(staged)
            if any(file.rfilename == "README.md" for file in info.siblings or []):
                shutil.copyfile(api.hf_hub_download(name, "README.md"), Path(staged, "README.md"))
            card.adopt_local_card(folder, staged)
            card.write_card(model, staged, name)
            stale = [reranker_file.NAME, *older_code_among([file.rfilename for file in info.siblings or []])]
            api.upload_folder(repo_id=name, folder_path=staged, commit_message="Upload model", delete_patterns=stale)
    except Exception as error:
        if cause := uploading.describe_failure(error):
            raise InputError(cause) from error
        raise
    print(json.dumps({"repo_id": name, "url": str(repository)}) if arguments.json else str(repository))
