"""Documents as a context, from Python and from the command."""

import csv

import numpy as np
import openpyxl
import pytest

import hf_mrc
from benchmarks.office import write_file, write_office
from hf_mrc.answering import metrics
from hf_mrc.answering.call_forms import Sample
from hf_mrc.answering.loading import load_checkpoint, open_reader
from hf_mrc.answering.ranking import most_promising
from hf_mrc.cli import answer
from hf_mrc.documents.excerpts import Passage
from tests.documents.folders import folder_of
from tests.helpers import ROOT, make_examples, point, pointing, tiny_bert

FILES = {"key.txt": "It rained. The key is in Lund. Bo left.", "boat.txt": "The boat is in Oslo."}
KEY, BOAT = "Where is the key?", "Where is the boat?"
pytestmark = pytest.mark.filterwarnings("ignore:.*unknown to this model")

PLACES = {"Lund": 9.0, "Oslo": 9.0}


@pytest.fixture
def documents(tmp_path):
    return hf_mrc.Documents(folder_of(tmp_path, FILES))


def test_documents_go_wherever_a_context_does(documents):
    ask = pointing(PLACES)
    key, boat = ask(question=KEY, context=documents), ask(BOAT, documents)
    assert (key["answer"], key["page"], key["sentence"], boat["answer"]) == (
        "Lund",
        None,
        "The key is in Lund.",
        "Oslo",
    )
    assert documents.texts[key["file"]][key["start"] : key["end"]] == "Lund"
    assert ask([KEY, BOAT], documents) == [key, boat]
    assert ask([KEY, KEY], ["In Oslo.", documents]) == [ask(KEY, "In Oslo."), key]
    assert list(ask({"question": one, "context": documents} for one in (KEY, BOAT))) == [key, boat]
    assert ask(ask.create_sample(KEY, documents)) == key
    with pytest.raises(hf_mrc.InputError, match="question of item 1 is empty"):
        ask([KEY, " "], documents)


def test_explain_shows_the_passage_of_the_answer(documents, reader):
    ask = hf_mrc.QuestionAnsweringPipeline(*reader)
    assert hf_mrc.explain(ask, KEY, documents).answers[0]["answer"] == ask(KEY, documents)["answer"]


def test_one_short_file_is_answered_as_its_text_is(tmp_path, reader):
    ask = hf_mrc.QuestionAnsweringPipeline(*reader, top_k=3)
    found = ask(KEY, hf_mrc.Documents(folder_of(tmp_path, FILES) / "key.txt"))
    assert [{key: one[key] for key in ("score", "start", "end", "answer")} for one in found] == ask(
        KEY, FILES["key.txt"]
    )


def test_a_cloze_model_reads_each_file_whole_and_keeps_its_scores(tmp_path):
    ask = hf_mrc.QuestionAnsweringPipeline(*load_checkpoint(ROOT / "tests/checkpoints/aoa-format-1"))
    files = {"a": "Ida sang . " * 200 + "Bo left .", "b": "Tom sang ."}
    options = {"candidates": ["Ida", "Bo", "Zed"], "top_k": 6, "show_features": True}
    found = ask("___ sang .", hf_mrc.Documents(folder_of(tmp_path, files)), **options)
    alone = [one for own in ask("___ sang .", list(files.values()), **options) for one in own]
    assert [{key: one[key] for key in alone[0]} for one in found] == sorted(alone, key=lambda one: -one["score"])


def test_a_subword_model_reads_documents(documents):
    assert point(*tiny_bert(), {"lund": 9.0, "oslo": 9.0})(BOAT, documents)["answer"] == "Oslo"


def test_an_answer_names_its_page_and_a_title_answers_once(tmp_path):
    write_file(tmp_path / "a.pdf", "# Oslo\n" + "It rained on the hills all day.\n" * 30 + "The key is in Lund.")
    documents = hf_mrc.Documents(tmp_path / "a.pdf")
    found = pointing(PLACES)(KEY, documents, top_k=9, allow_overlap=False, max_answer_len=1)
    assert sorted((one["answer"], one["page"]) for one in found if one["answer"] in PLACES) == [
        ("Lund", 2),
        ("Oslo", 1),
    ]
    assert pointing(PLACES)(KEY, documents, top_k=3, allow_overlap=False, max_answer_len=1) == found[:3]
    across = pointing({"Oslo": 9.0}, {"key": 9.0}, max_answer_len=200)(KEY, documents)  # From the title into a passage.
    assert across["answer"].endswith("The key") and across["start"] > 100


def test_the_reader_can_overrule_the_search_and_only_the_best_passages_are_read(tmp_path):
    documents = hf_mrc.Documents(folder_of(tmp_path, {"a": "The key is lost.", "b": "The old key is in Lund."}))
    ask = pointing({"Lund": 9.0}, no_answer=4.0, handle_impossible_answer=False)
    assert [ask(KEY, documents, passages=count)["file"][-1] for count in (1, 2)] == ["a", "b"]


def test_the_folder_abstains_though_an_unrelated_file_would_not(tmp_path):
    files = {"key.txt": "The key is lost.", "storm.txt": "Heavy rain fell on Lund."}
    documents, ask = hf_mrc.Documents(folder_of(tmp_path, files)), pointing({"Lund": 5.0}, no_answer=4.0)
    assert ask(KEY, files["storm.txt"], handle_impossible_answer=True)["answer"] == "Lund"
    for options in ({}, {"min_score": 0.3}):
        found = ask(KEY, documents, **options)
        assert found.pop("score") > 0.1
        assert found == {"start": 0, "end": 0, "answer": "", "file": None, "page": None, "place": None, "sentence": ""}
        assert ask("Where did heavy rain fall?", documents, **options)["answer"] == "Lund"
    assert ask(KEY, documents, handle_impossible_answer=False)["answer"]
    assert ask(KEY, files["key.txt"])["answer"]  # A plain text keeps transformers' default.


def test_the_encoder_reads_the_most_promising_passages_within_its_budget():
    passages = [Passage("a", [(0, 1)], "a", [], match) for match in (9, 8, 7, 6, 5, 4, -5)]
    scores = [1e-4, 1, 1, 1, 1, 1, 1]
    assert most_promising(passages, scores, [50] * 7) == [1, 2, 3, 4, 5, 0]
    assert most_promising(passages, scores, [300] * 7) == [1, 2, 3, 4]


def test_the_encoder_rates_passages_alike_in_every_engine(monkeypatch):
    ask, (model, tokenizer) = open_reader("default"), load_checkpoint("default")
    model.register_forward_hook(lambda *_: None)  # No other engine may stand in for a hooked model.
    windows = ask.windows([Sample(KEY, text) for text in FILES.values()], ask.options)

    def ratings(reader, kernels):
        monkeypatch.setenv("HF_MRC_KERNELS", kernels)
        return np.array([own[0].rating for own in reader.read_once(windows, ask.options, rated=True)])

    ours, theirs = ratings(ask, "plain"), ratings(hf_mrc.QuestionAnsweringPipeline(model, tokenizer), "plain")
    assert ours[0, 0] > ours[1, 0] + 5 and ratings(ask, "fused") == pytest.approx(ours, abs=1e-3)
    assert (abs(ours - theirs) < [0.5, 0.01]).all()
    assert ask.engine.rates_passages and not open_reader("fast").engine.rates_passages


def test_the_bundled_reader_answers_reworded_questions_about_an_office(tmp_path):
    questions = [one for one in write_office("tuning", tmp_path) if one["answers"]][::4]
    documents, ask = hf_mrc.Documents(tmp_path), open_reader("default")
    found = [one["answer"] for one in ask([one["question"] for one in questions], documents)]
    assert metrics.score(found, [{"context": "", "answers": {"text": one["answers"]}} for one in questions])["f1"] > 60
    assert ask("How many parking spaces are there?", documents)["answer"] == ""
    assert (
        ask("Can I use tap water in the steriliser?", documents)["answer"] == "Fill the tank with distilled water only."
    )


class TestCommand:
    @pytest.fixture(autouse=True)
    def stand_in(self, monkeypatch, tmp_path):
        folder_of(tmp_path, FILES)
        monkeypatch.setattr(answer, "load_reader", lambda _, **options: pointing(PLACES, **options))

    def test_a_line_cites_the_file_the_page_and_the_sentence(self, run, tmp_path):
        write_file(tmp_path / "a.pdf", "The key is in Lund.")
        (tmp_path / "b.txt").write_text("In Lund \x1b[2J.")
        out, _ = run("answer", "--question", KEY, "--context-file", "a.pdf", "--index", "index")
        assert out.endswith("a.pdf page 1, characters 14:18)  The key is in Lund.\n") and (tmp_path / "index").exists()
        assert run("answer", "--question", KEY, "--context-file", "b.txt")[0].endswith("In Lund \\x1b[2J.\n")

    @pytest.mark.parametrize(
        ("text", "flags"),
        [
            (f"question\n{KEY}\n{BOAT}\n", []),
            (f"Nr;Frage\n1;{KEY}\n2;{BOAT}\n", ["--column", "question=Frage"]),
            (f'{{"question": "{KEY}"}}\n{{"question": "{BOAT}", "context": "Bo."}}\n', []),
            (None, []),
        ],
    )
    def test_a_file_of_questions_needs_no_contexts(self, run, tmp_path, text, flags):
        source = tmp_path / "notes/questions"  # Among the documents, like the output, and not one of them.
        if text is None:
            book = openpyxl.Workbook()
            for cell in ("Question", KEY, BOAT):
                book.active.append([cell])
            book.save(source)
        else:
            source.write_text(text)
        for _ in range(2):
            _, err = run("answer", "--input", source, "--context-file", "notes", "--output", "notes/out.csv", *flags)
            rows = list(csv.DictReader((tmp_path / "notes/out.csv").read_text("utf-8-sig").splitlines()))
            cited = [(row["answer"], row["file"][6:], row["sentence"][:7]) for row in rows]
            assert cited == [("Lund", "key.txt", "The key"), ("Oslo", "boat.txt", "The boa")] and "skipped" not in err

    def test_the_contexts_of_a_squad_file_give_way(self, run, tmp_path):
        nested = '{"data": [{"paragraphs": [{"context": "Bo.", "qas": [{"id": "a", "question": "%s"}]}]}]}'
        (tmp_path / "in").write_text(nested % BOAT)
        assert run("answer", "--input", "in", "--context-file", "notes", "--json")[0][0]["answer"] == "Oslo"
        assert len(run("answer", "--input", "data.json", "--context-file", "notes", "--json")[0]) == len(
            make_examples(60)
        )

    @pytest.mark.parametrize(
        ("flags", "message"),
        [
            ("--question Who? --context-file bad.pdf", "broken PDF"),
            ("--question Who? --context Ida --index x", "for --context-file"),
            ("--question Who? --context-file notes --passages 0", "passages must be"),
            ("--input data.json --context Ida", "--input alone or with --context-file"),
            ("--input bad.pdf --context-file notes", "no header with a question (or query)."),
            ("--input data.json --context-file notes --column context=x", "not both"),
        ],
    )
    def test_mistakes(self, run, tmp_path, flags, message):
        (tmp_path / "bad.pdf").write_text("Ida")
        out, err = run("answer", *flags.split(), status=2)
        assert out == "" and message in err and len(err.splitlines()) == 1
