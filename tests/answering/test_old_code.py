"""Code written for the pipeline of transformers 4.57."""

import numpy as np
import pytest
import torch

from hf_mrc import InputError, QuestionAnsweringPipeline
from tests.helpers import pointing, tiny_bert, words

pytestmark = pytest.mark.filterwarnings("ignore:.*unknown to this model")
ITEM = {"question": "Who sang?", "context": "Then Ida sang, and Bo left."}


@pytest.fixture
def ask():
    return pointing({"Ida": 20.0, "Bo": 15.0})


def test_the_processors_may_be_passed_as_none(ask):
    nothing = dict.fromkeys(("feature_extractor", "image_processor", "processor", "modelcard"))
    made = QuestionAnsweringPipeline(model=ask.model, tokenizer=ask.tokenizer, framework="pt", **nothing)
    assert made(**ITEM)["answer"] == "Ida" and made.processor is None


@pytest.mark.parametrize(
    ("option", "advice"), [({"max_seq_length": 8}, "Use max_seq_len"), ({"truncation": True}, "read whole")]
)
def test_what_the_old_pipeline_let_pass_changes_nothing_and_warns(ask, option, advice):
    with pytest.warns(UserWarning, match=f"{next(iter(option))} has no effect.*{advice}") as caught:
        assert ask(**ITEM, **option) == ask(**ITEM)
        assert QuestionAnsweringPipeline(ask.model, ask.tokenizer, **option).options == ask.options
    assert [warning.filename for warning in caught if "no effect" in str(warning.message)] == [__file__] * 2


class OwnDecoding(QuestionAnsweringPipeline):
    def postprocess(self, model_outputs, top_k=7, handle_impossible_answer=False, max_answer_len=15):
        spans = []
        for output in model_outputs:
            allowed = output["p_mask"].numpy()[0] == 0
            start, end = (np.where(allowed, output[name].numpy()[0], -1e4) for name in ("start", "end"))
            first, last = (output["encoding"].offsets[logits.argmax()] for logits in (start, end))
            spans.append((start.max(), output["example"].context_text[first[0] : last[1]]))
        return {"answer": max(spans)[1], "top_k": top_k, "last": [output["is_last"] for output in model_outputs]}


def test_a_subclass_decodes_the_windows_of_one_question_at_a_time(ask):
    own = OwnDecoding(ask.model, ask.tokenizer, max_seq_len=16, doc_stride=2)
    long = {"question": "Is it Ida?", "context": "so " * 20 + "Bo left"}
    assert own([ITEM, long]) == [
        {"answer": "Ida", "top_k": 7, "last": [True]},
        {"answer": "Bo", "top_k": 7, "last": [False, False, True]},
    ]
    assert own(**ITEM, topk=2)["top_k"] == 2 and OwnDecoding(ask.model, ask.tokenizer, top_k=3)(ITEM)["top_k"] == 3


class PassingOn(QuestionAnsweringPipeline):
    def postprocess(self, model_outputs, top_k=1, handle_impossible_answer=False, **kwargs):
        self.seen = model_outputs
        return super().postprocess(model_outputs, top_k, handle_impossible_answer, **kwargs)


@pytest.mark.parametrize("kind", ["rnet", "bert"])
def test_a_subclass_that_passes_the_windows_on_gets_the_usual_answers(reader, kind):
    model, tokenizer = reader if kind == "rnet" else tiny_bert()
    call = {"question": "Who?", "context": words(60), "top_k": 4, "max_answer_len": 2, "max_seq_len": 40}
    usual, own = QuestionAnsweringPipeline(model, tokenizer)(**call), PassingOn(model, tokenizer)
    assert own(**call) == [answer | {"score": pytest.approx(answer["score"], rel=1e-4)} for answer in usual]
    first = tokenizer("Who?", words(60), max_length=40, truncation="only_second", return_tensors="pt")
    assert torch.equal(own.seen[0]["input_ids"], first["input_ids"])
    assert torch.allclose(own.seen[0]["start"], model(**first).start_logits, atol=1e-5)
    assert own.seen[0]["p_mask"].tolist() == [[False] + [part != 1 for part in first.sequence_ids()[1:]]]


class Banning(QuestionAnsweringPipeline):
    def _sanitize_parameters(self, banned=None, **kwargs):
        before, during, after = super()._sanitize_parameters(**kwargs)
        return before, during, after | ({"banned": banned} if banned else {})

    def postprocess(self, model_outputs, banned="sang", **kwargs):
        for output in model_outputs:
            output["p_mask"] |= output["input_ids"] == self.tokenizer.convert_tokens_to_ids(banned)
        return super().postprocess(model_outputs=model_outputs, **kwargs)


def test_a_subclass_has_options_of_its_own_and_changes_the_mask(ask):
    own = Banning(ask.model, ask.tokenizer, banned="Ida")
    assert [own(**ITEM)["answer"], own(**ITEM, banned="Bo")["answer"]] == ["Bo", "Ida"]
    with pytest.raises(InputError, match="Unknown option baned"):
        own(**ITEM, baned="Bo")


def test_shaps_example_flattens_every_input(reader):
    model, tokenizer = reader
    inputs = tokenizer("Who lives here?", "Zorvex lives in Oslo.")
    flat = model.forward(**{name: torch.tensor(values).reshape(1, -1) for name, values in inputs.items()})
    usual = model(**tokenizer("Who lives here?", "Zorvex lives in Oslo.", return_tensors="pt"))
    assert torch.equal(flat.start_logits, usual.start_logits)
    tokenizer.split_special_tokens = False  # Its masker tokenizes the two as one text.
    assert tokenizer("Who lives here?[SEP]Zorvex lives in Oslo.")["input_ids"] == inputs["input_ids"]
