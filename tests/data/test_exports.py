"""What annotation tools export, and the layouts of published data sets."""

import csv
import io
import json
from types import SimpleNamespace

import datasets
import pandas
import pytest
from huggingface_hub import HfApi

from hf_mrc import InputError
from hf_mrc.data.examples import collect, load_examples, read_examples
from hf_mrc.data.sources import Rows
from tests.data.writers import columnar, json_lines, workbook

TEXT = "Bo met Al, and then Bo left."  # The second Bo is at 20.
BO, AL = [("Bo", 20)], [("Al", 7)]


def table(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode("utf-8-sig")


@pytest.fixture
def read(tmp_path):
    """Each example's references, or None if it is unlabelled. No offset may need a repair."""

    def read(data, layout=None, **columns):
        (tmp_path / "file").write_bytes(data if isinstance(data, bytes) else json.dumps(data).encode())
        rows = Rows(tmp_path / "file", columns)
        read.examples, read.repairs = collect(rows)
        read.repairs.report(strict=True)
        assert layout in (None, rows.format)
        return [one["answers"] and list(zip(*one["answers"].values(), strict=True)) for one in read.examples]

    return read


def haystack_row(document, start, text):
    end = start + len(text)
    ids = {"answer_id": 1, "document_id": 2, "question_id": 3}
    answer = {"text": text.replace("<", "‹"), "answer_start": start, "answer_end": end, "answer_category": ""}
    return (
        ids | answer | {"question": "Who?", "file_name": "a.txt", "context": document[max(start - 300, 0) : end + 300]}
    )


@pytest.mark.parametrize(
    "write", [table, json_lines, lambda rows: workbook([[*rows[0]], *([*one.values()] for one in rows)])]
)
def test_haystacks_offsets_count_in_the_document_and_not_in_its_cut(read, write):
    document = "Bo ran. " * 100 + "If a <b> c, stop."
    rows = [
        haystack_row(document, start, text) for start, text in ((8, "Bo"), (304, "Bo"), (400, "Bo"), (803, "a <b>"))
    ]
    rows.append(haystack_row(document, 400, "Bo") | {"context": document})
    rows.append(haystack_row(document, 0, "") | {"answer_start": "", "answer_end": ""})
    expected = [[("Bo", 8)], [("Bo", 300)], [("Bo", 300)], [("a <b>", 300)], [("Bo", 400)], []]
    assert read(write(rows), "Haystack") == expected


@pytest.mark.parametrize("end", [{"answer_end": 8}, {}])
def test_haystacks_squad_export_has_another_bracket(read, end):
    entry = {"id": 1, "question": "When?", "answers": [{"text": "a ‹ b", "answer_start": 3, **end}]}
    assert read({"data": [{"paragraphs": [{"qas": [entry], "context": "If a < b, stop."}]}]}) == [[("a < b", 3)]]


def region(start, end, text, label="Answer"):
    return {"start": start, "end": end, "text": text, "labels": [label]}


def result(value, control="label", target="text"):
    return {"value": value, "from_name": control, "to_name": target}


def task(*results, key="annotations", data=None, **marks):
    return {"id": 1, "data": data or {"question": "Who?", "text": TEXT}, key: [{"result": list(results), **marks}]}


@pytest.mark.parametrize("key", ["annotations", "completions"])
def test_label_studio_tasks(read, key):
    bo, al = result(region(20, 22, "Bo")), result(region(7, 9, "Al", "Evidence"))
    imported = {"question": "Who?", "text": TEXT, "answer": "Al"}
    tasks = [task(al, bo, key=key), task(key=key), task(bo, key=key, skipped=True)]
    tasks.append(task(key=key, data=imported, was_cancelled=True))
    tasks.append(task(result(region(0, 3, "Who"), target="question"), bo, key=key))
    tasks.append({"id": 2, "data": {"question": "Who?", "text": TEXT}, key: [], "predictions": [{"result": [bo]}]})
    tasks.append(task(result(region("/p[1]", "/p[1]", "Al") | {"startOffset": 7}), key=key))
    assert read(tasks, "Label Studio") == [BO, [], None, None, BO, None, AL]


def test_label_studio_with_a_projects_own_names(read):
    results = result(region(20, 22, "Bo", "X"), "reply", "body"), result(region(7, 9, "Al", "X"), "hint", "body")
    tasks = [task(*results, data={"ask": "Who?", "body": TEXT})]
    assert read(tasks, question="ask", context="body", answer="reply") == [BO]
    with pytest.raises(InputError, match="the keys id, ask, body.*--column question="):
        read(tasks)
    with pytest.raises(InputError, match="no column replies for the answer, only .*reply, hint"):
        read(tasks, question="ask", context="body", answer="replies")


def test_label_studios_offsets_win_only_where_they_mark_the_same_words(read):
    data = {"question": "What?", "text": "Buy  red\tpens\nand $5 ink."}
    regions = region(0, 8, "Buy red"), region(5, 17, "red\\tpens\\nand")
    assert read([task(result(one), data=data) for one in regions]) == [[("Buy  red", 0)], [("red\tpens\nand", 5)]]
    assert read([task(result(region(20, 22, text))) for text in (None, "")]) == [BO, BO]
    for one, message in ((region(19, 21, "$5"), "answer_start is wrong"), (region(0, 3, "Sell"), "not in the context")):
        with pytest.raises(InputError, match=message):
            read([task(result(one), data=data)])


def minimal(annotation=5, **controls):
    signature = {"annotator": 1, "annotation_id": annotation, "lead_time": 2.5}
    return {"question": "Who?", "text": TEXT, "id": 1, **controls, **signature}


def test_label_studios_flat_exports(read):
    bo, al = [region(20, 22, "Bo")], [region(7, 9, "Al")]
    rows = [minimal(mine=bo), minimal(), minimal(None), minimal(note="hard"), minimal(answer="Al")]
    assert read(rows, "Label Studio") == [BO, [], None, None, AL]
    assert read([{"question": "Who?", "text": TEXT, "mine": bo}]) == [BO]
    for name in ("label", "answer"):
        rows = [minimal(**{name: json.dumps(bo)}), minimal(), minimal(None)]
        assert read(table(rows), "Label Studio") == [BO, [], None]
    assert read([minimal(one=bo, two=al)], answer="two") == [AL]
    with pytest.raises(InputError, match="has spans in one, two.*--column answer="):
        read([minimal(one=bo, two=al)])


@pytest.mark.parametrize("question", [{"question": "Who?"}, {"meta": {"question": "Who?"}}])
def test_prodigys_answer_is_a_verdict(read, caplog, question):
    base = {"text": TEXT + " We accept or reject.", **question, "_task_hash": 7, "_view_id": "spans_manual"}
    bo, al = {"start": 20.0, "end": "22", "label": "A"}, {"start": 7, "end": 9, "label": "A", "answer": "reject"}
    tasks = [
        {"answer": "accept", "spans": [al, bo]},
        {"answer": "Accept "},
        {"answer": "reject", "spans": [bo]},
        {"answer": "ignore"},
        {"answer": "accept", "spans": [al]},
        {"spans": [bo]},
        {"answer": "accept", "_view_id": "text_input", "user_input": "Al"},
        {"answer": "accept", "_view_id": "blocks", "typed": "Al"},
    ]
    lines = json_lines([base | one for one in tasks])
    assert read(lines, "Prodigy") == [BO, [], None, AL, None] and read.repairs.rejected == ["2", "3", "4"]
    assert "not submitted in 3 questions (2, 3, 4). They are left out." in caplog.text
    assert read(json_lines([base | tasks[-1]]), answer="typed") == [AL]
    with pytest.raises(InputError, match="must be accept, reject or ignore"):
        read(json_lines([base | {"answer": "Bo"}]))
    with pytest.raises(InputError, match="Every annotation in .* was rejected"):
        read(json_lines([base | tasks[2]]))


def test_an_answer_that_is_the_word_accept(read):
    assert read([{"question": "Do what?", "text": "We accept it.", "answer": "accept"}], "JSON") == [[("accept", 3)]]


def test_doccano_in_each_version(read):
    entity = {"id": 1, "label": "A", "start_offset": 20, "end_offset": 22}
    documents = [
        {"text": TEXT, "question": "Who?", "label": [[7, 9, "CLUE"], [20, 22, "ANSWER"]]},
        {"data": TEXT, "question": "Who?", "label": [[20, 22, "A"]]},
        {"text": TEXT, "meta": {"question": "Who?"}, "labels": [[20, 22, "A"]]},
        {"text": TEXT, "question": "Who?", "entities": [entity], "relations": []},
        {"text": TEXT, "meta": {"question": "Who?"}, "annotations": [entity]},
        {"text": TEXT, "question": "Who?", "label": []},
    ]
    assert read(json_lines(documents), "doccano") == [BO] * 5 + [None]
    assert read([{"text": TEXT, "question": "Who?", "label": ["Al"]}], answer="label") == [AL]
    with pytest.raises(InputError, match="span 20:99 of 0 .* marks no text"):
        read([documents[0] | {"label": [[20, 99, "A"]]}])


def record(status="completed", **responses):
    given = {name: [{"value": value, "user_id": "u"}] for name, value in responses.items()}
    fields, guess = {"question": "Who?", "context": TEXT}, {"answer": {"value": "Bo", "score": 0.5}}
    return {"id": "r", "fields": fields, "suggestions": guess, "responses": given, "status": status, "_server_id": "s"}


def test_argillas_records(read):
    bo = [{"label": "a", "start": 20, "end": 22}]
    records = [record(answer="Al", rating=4), record(mine=bo, quality="good"), record(mine=[]), record("pending")]
    assert read([*records, record("pending", answer="Al")], "Argilla") == [AL, BO, [], None]
    assert read.repairs.rejected == ["r"] and read([record(one="Al", two=bo)], answer="two") == [BO]
    for unclear in (record(one="Al", two=bo), record(quality="good")):
        with pytest.raises(InputError, match="has responses to .*--column answer="):
            read([unclear])


@pytest.mark.parametrize("write", [json_lines, columnar, table])
def test_argillas_flat_records(read, write):
    states = [(["left", "Al"], ["draft", "submitted"]), (["Al"], ["discarded"]), (None, None)]
    base = {"question": "Who?", "context": TEXT, "answer.suggestion": "Bo"}
    rows = [base | {"answer.responses": values, "answer.responses.status": status} for values, status in states]
    assert read(write(rows), "Argilla") == [AL, None] and read.repairs.rejected == ["1"]


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table", "records"])
def test_pandas_json_in_each_orient(read, orient):
    columns = {"Frage": ["Who?"] * 12, "context": [TEXT] * 12, "answer": ["Bo", "Al", None] * 4}
    frame = pandas.DataFrame(columns | {"answer_start": [20, 7, None] * 4})
    assert read(frame.to_json(orient=orient).encode(), question="Frage") == [BO, AL, None] * 4
    assert [one["id"] for one in read.examples] == list(map(str, range(12)))
    with pytest.raises(InputError, match="found the keys .*Frage, context"):
        read(frame.to_json(orient=orient).encode())


def test_a_dict_of_columns(read):
    assert read({"question": ["Who?"] * 2, "context": [TEXT] * 2, "answer": ["Al", ""]}, "pandas JSON") == [AL, []]


@pytest.mark.parametrize("form", ["to_json", "to_parquet", "to_csv"])
def test_mrqa_as_the_hub_has_it(read, tmp_path, form):
    detected = {"text": ["bo"], "char_spans": [{"start": [20, 0], "end": [21, 1]}]}
    row = {"qid": "a", "context": TEXT, "question": "Who?", "detected_answers": detected, "answers": ["bo", "Bob"]}
    dataset = datasets.Dataset.from_list([row])
    getattr(dataset, form)(tmp_path / "written")
    assert read((tmp_path / "written").read_bytes(), "MRQA") == [[*BO, ("bo", -1), ("Bob", -1)]]
    assert collect(Rows(dataset.to_pandas()))[0] == read.examples


@pytest.mark.parametrize(("name", "kept"), [("some/open:train", True), ("some/closed:train", False)])
def test_a_hub_dataset_keeps_its_name_if_anyone_can_see_it(monkeypatch, name, kept):
    def dataset_info(_, repository, token, timeout):
        if repository != "some/open" and token is False:
            raise OSError("Not found")
        return SimpleNamespace(private=False)

    row = {"context": TEXT, "question": "Who?", "detected_answers": {"text": [], "char_spans": []}}
    monkeypatch.setattr(datasets, "load_dataset", lambda *_, split: [row])
    monkeypatch.setattr(HfApi, "dataset_info", dataset_info)
    assert load_examples(name).names == load_examples(read_examples(name)).names == [name if kept else "unnamed data"]


def test_subjqa(read):
    base = {"item_id": "B1", "question": "How?", "review": "Fine, but I can't say fine. ANSWERNOTFOUND"}
    spans = ("I ca n't say", "(10, 21)"), ("ANSWERNOTFOUND", "(28, 42)"), ("fine . ANSWERNOTFOUND", "(22, 42)")
    rows = [base | {"human_ans_spans": text, "human_ans_indices": at} for text, at in spans]
    assert read(table(rows), "SubjQA") == [[("I can't say", 10)], [], [("fine.", 22)]]
    assert {(one["context"], one["title"]) for one in read.examples} == {("Fine, but I can't say fine.", "B1")}


@pytest.mark.parametrize("word", ["ANSWERNOTFOUND", "CANNOTANSWER"])
def test_the_words_for_no_answer(read, word):
    rows = [
        {"question": "Who?", "context": f"{TEXT} {word}", "answers": [word] * count + ["Al"] * 2} for count in (1, 2)
    ]
    rows.append({"question": "Who?", "context": TEXT, "answer": word})
    rows.append({"question": "Which word?", "context": f"{word} is the word.", "answer": word})
    assert read(rows) == [AL * 2, [], [], [(word, 0)]] and read.examples[0]["context"] == TEXT


def test_quac_as_the_hub_has_it(read):
    answers = {"texts": [["Bo"], ["CANNOTANSWER"]], "answer_starts": [[20], [29]]}
    dialogue = {"context": f"{TEXT} CANNOTANSWER", "turn_ids": ["a", "b"], "questions": ["Who?", "Why?"]}
    assert read(columnar([dialogue | {"answers": answers, "background": "Two people."}]), "QuAC") == [BO, []]


def test_cloze_files_with_bars(read):
    document = "1 ||| 小明 养 了 猫 。\r\n2 ||| XXXXX 睡 了 。\r\n"
    text = f"{document}3 ||| XXXXX 睡 了 。 ||| 猫\r\n{document}<qid_7> ||| XXXXX 睡 了 。\r\n"
    assert read(text.encode(), "||| cloze") == [[("猫", 7)], None]
    shared = {"context": "小明 养 了 猫 。\nXXXXX 睡 了 。", "question": "XXXXX 睡 了 。", "candidates": []}
    assert all(one | shared == one for one in read.examples) and read.examples[1]["id"] == "qid_7"
    with pytest.raises(InputError, match="line 7: the question's last line"):
        read((text + document).encode())


ROPES = {"background": "Heat melts ice.", "situation": TEXT}
ASKED = {"question": "Who?", "answers": [{"text": "Al"}]}
RECORD = {"query": "@placeholder left.", "answers": ["Bo"]}


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("CoQA", {"data": [{"story": TEXT, "questions": [{"input_text": "Who?"}], "answers": [{"input_text": "Bo"}]}]}),
        ("CoQA", [{"story": TEXT, "questions": ["Who?"], "answers": {"input_text": ["Bo"], "answer_start": [0]}}]),
        ("DROP", {"game_1": {"passage": TEXT, "qa_pairs": [{"question": "How many?", "answer": {"number": "2"}}]}}),
        ("DROP", [{"passage": TEXT, "question": "How many?", "answers_spans": {"spans": ["2"], "types": ["number"]}}]),
        ("ROPES", {"data": [{"paragraphs": [ROPES | {"qas": [ASKED]}]}]}),
        ("ROPES", [ROPES | ASKED]),
        ("ReCoRD", {"data": [{"passage": {"text": TEXT, "entities": []}, "qas": [RECORD]}]}),
        ("ReCoRD", [RECORD | {"passage": TEXT, "entities": ["Bo", "Al"]}]),
        ("NewsQA", table([{"story_id": "a.story", "question": "Who?", "answer_char_ranges": "0:3|None"}])),
        ("NewsQA", [{"story_text": TEXT, "question": "Who?", "answer_token_ranges": "0:1"}]),
        ("NewsQA", {"data": [{"storyId": "a.story", "text": TEXT, "questions": [{"q": "Who?"}]}]}),
        ("LAMBADA", json_lines([{"text": TEXT}] * 2)),
        ("LAMBADA", b"bo met al . then , at last , he waved to al\n" * 2),
    ],
    ids=range(13),
)
def test_other_tasks_are_refused_by_name(read, name, data):
    with pytest.raises(InputError, match=f"(looks like|such as) {name}"):
        read(data)


def test_ropes_is_read_once_its_context_is_named(read):
    assert read([ROPES | ASKED], context="situation") == [AL]
