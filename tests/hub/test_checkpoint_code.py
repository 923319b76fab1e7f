"""The code that a checkpoint carries, today's and that of hf-mrc 0.1."""

import json
import re

import pytest
from transformers import AutoModelForQuestionAnswering, AutoTokenizer, pipeline

import hf_mrc
from hf_mrc.hub.code import CLASSES, checkpoint_code
from hf_mrc.hub.single_file import JoiningError, joined
from tests.released import as_saved_by_the_first_release, recorded_cases
from tests.warm_python import run_warm


def code_files(folder):
    return sorted(path.name for path in folder.glob("*.py"))


def test_a_save_writes_one_file_of_code(checkpoint):
    assert code_files(checkpoint) == ["hf_mrc_readers.py"]
    assert (checkpoint / "hf_mrc_readers.py").read_text("utf-8") == checkpoint_code("rnet")


@pytest.mark.parametrize(
    ("kind", "own"),
    [
        ("rnet", {"RNetModel", "SpanTask"}),
        ("aoa", {"AoAModel", "ClozeTask", "RerankerFile"}),
        ("reader-ensemble", {"RNetModel", "SpanTask", "AoAModel", "ClozeTask", "RerankerFile"}),
    ],
)
def test_the_code_has_only_what_its_readers_need(kind, own):
    defined = set(re.findall(r"^(?:class|def) (\w+)", checkpoint_code(kind), re.MULTILINE))
    some = {"RNetModel", "SpanTask", "AoAModel", "ClozeTask", "RerankerFile"}
    assert defined & {*some, "Reranker", "Passage", "Searchable", "old_outputs"} == own


def test_a_tokenizer_saved_alone_has_the_code_of_every_reader(reader, tmp_path):
    reader[1].save_pretrained(tmp_path)  # A push of it replaces the code in the model's repository.
    code = (tmp_path / "hf_mrc_readers.py").read_text("utf-8")
    assert all(f"\nclass {name}(" in code for name in CLASSES)


def write_modules(root, **sources):
    (root / "hf_mrc").mkdir()
    for name, source in sources.items():
        (root / f"hf_mrc/{name}.py").write_text(source)


def test_what_the_wanted_names_lead_to_is_joined_in_order(tmp_path):
    top = '"""Top."""\nfrom math import floor\nfrom hf_mrc.base import (\n    ONE, ZERO\n)\nRESULT = floor(ONE[0])'
    top += "\nif TYPE_CHECKING:\n    from hf_mrc.unused import RESULT"
    base = "from math import cos, sin\nONE = [cos(0)]\n# Unused.\nZERO = sin(0)\nTWO = 2\nONE.append(TWO)"
    write_modules(tmp_path, top=top, base=base, unused="RESULT = 0")
    exec(code := joined(tmp_path, {"RESULT": "hf_mrc.top"}), names := {})
    assert (names["RESULT"], names["ONE"]) == (1, [1, 2]) and not {"ZERO", "sin"} & set(names) and "Unused" not in code


def test_a_stand_in_replaces_an_unwanted_definition_whose_code_need_keep_no_rule(tmp_path):
    top = "from hf_mrc import absent\ndef far():\n    return absent\ndef near():\n    return 1\nRESULT = far() + near()"
    write_modules(tmp_path, top=top, others="def far():\n    return 10\ndef near():\n    return 100")
    exec(joined(tmp_path, dict.fromkeys(["RESULT", "near"], "hf_mrc.top"), "hf_mrc.others"), names := {})
    assert names["RESULT"] == 11


@pytest.mark.parametrize(
    ("top", "message"),
    [
        ("from hf_mrc.base import ONE\n_LIMIT = 3\nRESULT = ONE, _LIMIT", "`_LIMIT` is hf_mrc.top._LIMIT"),
        ("from hf_mrc.base import ONE\nfrom cmath import cos\nRESULT = ONE, cos", "`cos` is cmath.cos"),
        ("def open(): ...\nRESULT = open", "built-in"),
        ("from hf_mrc.base import ONE as UNIT\nRESULT = UNIT", "cannot travel"),
        ("from hf_mrc import base\nRESULT = base", "cannot travel"),
        ("from hf_mrc.base import TWO\nRESULT = TWO", "cannot travel"),
        ("def RESULT():\n    from hf_mrc.base import ONE", "line 2"),
    ],
)
def test_code_whose_meaning_joining_would_change_is_refused(tmp_path, top, message):
    write_modules(tmp_path, top=top, base="from math import cos\n_LIMIT = 0\nONE = cos(_LIMIT)")
    with pytest.raises(JoiningError, match=message):
        joined(tmp_path, {"RESULT": "hf_mrc.top"})


@pytest.mark.parametrize("trust", [None, True])
@pytest.mark.parametrize("kind", ["rnet", "aoa"])
def test_a_checkpoint_of_the_first_release_loads_whole(kind, trust, tmp_path):
    folder = as_saved_by_the_first_release(kind, tmp_path)
    assert not any(AutoModelForQuestionAnswering.from_pretrained(folder, output_loading_info=True)[1].values())
    ask = pipeline("question-answering", model=str(folder), trust_remote_code=trust, device="cpu")
    assert type(ask) is hf_mrc.QuestionAnsweringPipeline and type(ask.model).__module__.startswith("hf_mrc.")
    for case in recorded_cases(kind):
        assert ask(case) == pytest.approx(case["result"], abs=1e-4)


INSTALLED_BUT_NOT_IMPORTED = """
import json, sys
from transformers import pipeline
assert "hf_mrc" not in sys.modules
ask = pipeline("question-answering", model="model", trust_remote_code=True, device="cpu")
assert all(type(part).__module__.startswith("hf_mrc.") for part in (ask, ask.model, ask.tokenizer))
ask.save_pretrained("again")
print(json.dumps([ask({cases}), ask({cases}, rerank=False)]))
"""


@pytest.mark.parametrize("saved_by", ["the first release", "this one"])
def test_an_installed_package_reranks_without_being_imported(saved_by, tmp_path):
    folder, cases = as_saved_by_the_first_release("aoa", tmp_path), recorded_cases("aoa")
    if saved_by == "this one":
        pipeline("question-answering", model=str(folder)).save_pretrained(folder)
    done = run_warm(INSTALLED_BUT_NOT_IMPORTED.format(cases=cases), cwd=tmp_path, HF_MRC_KERNELS="plain")
    reranked, alone = json.loads(done.stdout.splitlines()[-1])
    assert reranked == [pytest.approx(case["result"], abs=1e-4) for case in cases] != alone
    assert code_files(tmp_path / "again") == ["hf_mrc_readers.py"]


def test_saving_over_the_first_release_points_it_at_todays_code(tmp_path):
    folder = as_saved_by_the_first_release("aoa", tmp_path)
    (folder / "hf_mrc_notes.py").write_text("mine")
    # As a save without the package left it.
    settings = folder / "tokenizer_config.json"
    settings.write_text(settings.read_text("utf-8").replace("_readers.", "_tokenization_glove_char."), "utf-8")
    AutoModelForQuestionAnswering.from_pretrained(folder).save_pretrained(folder)
    assert "hf_mrc_tokenization_glove_char.py" in code_files(folder)
    AutoTokenizer.from_pretrained(folder).save_pretrained(folder)
    assert (folder / "hf_mrc_notes.py").read_text() == "mine"
    assert (folder / "hf_mrc_readers.py").read_text("utf-8") == checkpoint_code("aoa")
    assert json.loads(settings.read_text("utf-8"))["auto_map"]["AutoTokenizer"][1].startswith("hf_mrc_readers.")


def test_a_users_file_with_an_old_name_stays(reader, checkpoint):
    (checkpoint / "hf_mrc_options.py").write_text("mine")
    reader[0].save_pretrained(checkpoint)
    assert (checkpoint / "hf_mrc_options.py").read_text() == "mine"
