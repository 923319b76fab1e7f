"""Keeps the answers of a job that has not ended, so that the same job can go on."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

import torch

from hf_mrc.answering.question_answering import QuestionAnsweringPipeline

Found = list[tuple[str, float]]  # A text's answer and score for each field.


def fingerprint(pipeline: QuestionAnsweringPipeline) -> str:
    """Of the weights, since a model may be trained again under the same name."""
    digest = hashlib.sha256()
    for reader in filter(None, [pipeline, pipeline.second_reader]):
        for weights in reader.model.parameters():
            digest.update(weights.detach().cpu().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()


class Journal:
    """A hidden file beside the output. An entry goes by its text and its `job`, so a changed one finds nothing."""

    def __init__(self, output: Path, job: object) -> None:
        self.path, self._job = output.with_name(f".{output.name}.progress"), repr(job)
        self._found: dict[str, Found] = {}
        with self.path.open("a+b") as stream:  # A folder that cannot be written is refused before any work.
            stream.seek(0)
            for line in stream:
                with suppress(ValueError, TypeError):  # The last line may be cut.
                    self._found.update(json.loads(line))

    def _key(self, text: str) -> str:
        return hashlib.sha256((self._job + text).encode(errors="surrogatepass")).hexdigest()[:32]

    def get(self, text: str) -> Found | None:
        return self._found.get(self._key(text))

    def add(self, found: dict[str, Found]) -> None:
        with self.path.open("a", encoding="ascii") as stream:
            stream.write("\n" + json.dumps({self._key(text): answers for text, answers in found.items()}))

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
