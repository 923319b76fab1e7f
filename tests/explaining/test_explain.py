import html
import re

import pytest
import torch

import hf_mrc
from hf_mrc.explaining.views import rnet_attention
from tests.cloze_helpers import tiny_reranked
from tests.helpers import tiny_bert, tiny_reader

HOSTILE = '<script>alert(1)</script> </p><img src=x onerror="alert(2)"> &amp; Ida'
TAGS = {*"html head meta title style body h1 h2 p mark span div table thead tr th td".split()}  # noqa: SIM905


def pipeline_of(reader):
    return hf_mrc.QuestionAnsweringPipeline(*reader, device="cpu")


def headings(page):
    return re.findall("<h2>(.*?)</h2>", page)


def test_the_recomputed_attention_is_what_the_model_used(reader):
    model, tokenizer = reader
    inputs = {**tokenizer("Where does Ida live?", "So Ida lives in Oslo.", return_tensors="pt")}
    del inputs["token_type_ids"]
    found = rnet_attention(model, inputs, slice(4, 5))
    used, gates, seen, layer = [], [], [], model.rnet.self_matching
    for cell in model.rnet.matching:
        cell.register_forward_hook(lambda *call: used.append(call[2][1]))
        cell.gate.register_forward_hook(lambda *call: gates.append(call[2].sigmoid().mean(1)))
    layer.register_forward_pre_hook(lambda _, arguments: seen.append(arguments[0]))
    with torch.no_grad():
        model(**inputs)
        weights = (torch.tanh(layer.query(seen[0][4]) + layer.key(seen[0])) @ layer.score).softmax(0)
    expected = {
        name: (torch.cat(steps[:6]) + torch.cat(steps[6:12]).flip(0)).numpy() / 2
        for name, steps in (("matching", used), ("gate", gates))
    }
    torch.testing.assert_close(found, expected | {"self_matching": weights.numpy()})


@pytest.mark.filterwarnings("ignore:.*unknown to this model")
@pytest.mark.parametrize(("make", "count"), [(tiny_reader, 4), (tiny_reranked, 4)])
def test_the_users_text_stays_text(make, count):
    explanation = hf_mrc.explain(pipeline_of(make()), f"___ {HOSTILE}", HOSTILE)
    page = explanation.html
    assert set(re.findall(r"</?(\w+)", page)) <= TAGS and len(headings(page)) == count and "://" not in page
    passage = re.search('<p class="text"[^>]*>(.*?)</p>', page)[1]
    assert html.unescape(re.sub("</?mark>", "", passage)) == HOSTILE
    assert f"<mark>{html.escape(explanation.answers[0]['answer'])}</mark>" in passage
    assert (
        html.unescape(re.fullmatch('<iframe sandbox srcdoc="([^"]*)"[^<]*</iframe>', explanation._repr_html_())[1])
        == page
    )
    assert ("<th>Word class</th>" in page) == (make is tiny_reranked)


def test_layers_that_a_model_lacks_are_left_out_and_a_long_text_shows_one_window():
    ask = pipeline_of(tiny_reader(matching_input="joined", self_matching=False))
    page = hf_mrc.explain(ask, "Where?", "Ida lives in Oslo. " * 40, max_seq_len=30, top_k=1).html
    assert headings(page) == ["Answers", "Matching attention"] and "windows" in page
    with pytest.raises(hf_mrc.InputError, match="R-Net or an AoA"):
        hf_mrc.explain(pipeline_of(tiny_bert()), "Who?", "Ida")


def test_the_command_writes_the_page(run, tmp_path, checkpoint):
    command = ["explain", "--model", checkpoint, "--question", "Who?", "--context", "Zoë lives in Oslo.", "--output"]
    (answer,), _ = run(*command, "page.html", "--json")
    assert f"<mark>{answer['answer']}</mark>" in (tmp_path / "page.html").read_text("utf-8")
    assert "must end in .html" in run(*command, "data.json", status=2)[1]
