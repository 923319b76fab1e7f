"""Follows "Add a reader" of CONTRIBUTING.md, in a copy of the package."""

import re
import shutil

from tests.helpers import ROOT
from tests.warm_python import run_warm

MODULE = """
from huggingface_hub.dataclasses import strict
from torch import nn
from transformers.modeling_outputs import QuestionAnsweringModelOutput

from hf_mrc.modeling.reader_config import ReaderConfig
from hf_mrc.modeling.reader_model import ReaderPreTrainedModel
from hf_mrc.modeling.shapes import FORMAT_VERSION
from hf_mrc.modeling.word_batch import split_batch
from hf_mrc.modeling.word_embeddings import WordEmbeddings


@strict
class ToyConfig(ReaderConfig):
    model_type = "toy"

    vocab_size: int = 16
    embedding_size: int = 4
    hidden_size: int = 4
    use_characters: bool = False
    char_embedding_size: int = 4
    char_hidden_size: int = 4
    max_word_bytes: int = 16
    dropout: float = 0.0
    training_record: dict | None = None
    format_version: int = FORMAT_VERSION
    pad_token_id: int = 0
    unk_token_id: int = 1
    sep_token_id: int = 3


class ToyModel(ReaderPreTrainedModel):
    config_class, base_model_prefix = ToyConfig, "toy"

    def __init__(self, config):
        super().__init__(config)
        self.embeddings = WordEmbeddings(config)
        self.post_init()

    def get_input_embeddings(self):
        return self.embeddings.words

    def forward(self, input_ids, attention_mask=None, **_):
        passage = split_batch(self.embeddings.complete(input_ids, attention_mask)).passage
        return self.embeddings.words(input_ids) * passage.mask[..., None]


class ToyForQuestionAnswering(ReaderPreTrainedModel):
    config_class, base_model_prefix = ToyConfig, "toy"

    def __init__(self, config):
        super().__init__(config)
        self.toy, self.ends = ToyModel(config), nn.Linear(config.embedding_size, 2)
        self.post_init()

    def forward(self, input_ids, attention_mask=None, **_):
        return QuestionAnsweringModelOutput(None, *self.ends(self.toy(input_ids, attention_mask)).unbind(-1))
"""
USE = """
import json, runpy, sys
import hf_mrc
from transformers import AutoModel, pipeline
from hf_mrc.answering.loading import open_reader
from hf_mrc.modeling.modeling_toy import ToyConfig, ToyForQuestionAnswering

tokenizer = hf_mrc.GloveCharTokenizer(["who", "ida", "sang"])
model, asked = ToyForQuestionAnswering(ToyConfig()), {"question": "Who sang?", "context": "Ida sang"}
answer = pipeline("question-answering", model=model, tokenizer=tokenizer)(**asked)
for part in (model, tokenizer):
    part.save_pretrained("saved")
assert pipeline("question-answering", model="saved")(**asked) == open_reader("saved")(**asked) == answer
assert type(AutoModel.from_pretrained("saved")).__name__ == "ToyModel"

sys.modules["hf_mrc"] = None  # The checkpoint's own code, as where the package is absent.
code = runpy.run_path("saved/hf_mrc_readers.py")
own = {auto: code[name.partition(".")[2]] for auto, name in json.load(open("saved/config.json"))["auto_map"].items()}
loaded = own["AutoModelForQuestionAnswering"].from_pretrained("saved")
assert type(loaded) is not type(model) and loaded.ends.weight.equal(model.ends.weight)
"""


def test_a_new_reader_saves_and_loads(tmp_path):
    guide = (ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8")
    table, file = re.search(r"List the three in `(\w+)` in `(.+?)`", guide).groups()
    package = shutil.copytree(ROOT / "hf_mrc", tmp_path / "hf_mrc", ignore=shutil.ignore_patterns("*.safetensors"))
    (package / "modeling/modeling_toy.py").write_text(MODULE)
    listed = r"from hf_mrc.modeling.modeling_toy import *\n\g<0>    ToyConfig: (ToyModel, ToyForQuestionAnswering),\n"
    source = (package / file).read_text(encoding="utf-8")
    (package / file).write_text(re.sub(rf"(?m)^{table}\b.*\n", listed, source), encoding="utf-8")
    run_warm(USE, cwd=tmp_path)
    assert "class ToyModel" in (tmp_path / "saved/hf_mrc_readers.py").read_text(encoding="utf-8")
