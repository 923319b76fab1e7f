"""The package as a user installs and imports it."""

import json
import shutil
import subprocess
import sys
import zipfile

from transformers import pipeline

import hf_mrc
from tests.helpers import ROOT, run_python


def test_the_bundled_model_answers_offline(backend):
    ask = pipeline("question-answering")
    context = "Wolfgang lives in Berlin. Sarah lives in London. The bridge was built in 1932 by Ana Berg."
    questions = [
        "Where does Sarah live?",
        "Where does Wolfgang live?",
        "When was the bridge built?",
        "Who built the bridge?",
    ]
    assert [answer["answer"] for answer in ask(questions, context)] == ["London", "Berlin", "1932", "Ana Berg"]


def test_a_built_wheel_answers_from_another_folder(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "hf_mrc", source / "hf_mrc", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True, capture_output=True
    )
    (built,) = source.glob("dist/*.whl")
    assert built.stat().st_size < 80_000_000
    with zipfile.ZipFile(built) as wheel:
        data = {"hf_mrc/py.typed", "hf_mrc/hub/card.md.jinja", "hf_mrc/explaining/page.html.jinja"}
        data |= {"hf_mrc/app/templates/page.html.jinja", "hf_mrc/pretrained/aoa-stories/reranker.safetensors"}
        data |= {"hf_mrc/app/static/page.js", "hf_mrc/app/static/page.css"}
        assert data <= set(wheel.namelist())
        wheel.extractall(tmp_path / "installed")
    code = """
import sys
import transformers as early
from transformers import pipeline
import hf_mrc.cli.main
from transformers import QuestionAnsweringPipeline
from transformers.pipelines.question_answering import QuestionAnsweringPipeline as same
assert early.QuestionAnsweringPipeline is QuestionAnsweringPipeline is same is hf_mrc.QuestionAnsweringPipeline
assert early.pipelines.question_answering.QuestionAnsweringPipeline is same
assert not hasattr(early.models.bert, "QuestionAnsweringPipeline")
assert "installed" in hf_mrc.DEFAULT_MODEL
assert not {"datasets", "evaluate", "numba", "gradio", "openpyxl"} & set(sys.modules)
hf_mrc.cli.main.main(["answer", "--json", "--question", "Who sang?", "--context", "On Monday, Ida sang."])
assert pipeline("question-answering")("Who sang?", "On Monday, Ida sang.")["answer"] == "Ida"
assert not {"datasets", "evaluate"} & set(sys.modules)
"""
    done = run_python(code, cwd=tmp_path, PYTHONPATH=str(tmp_path / "installed"), HF_MRC_KERNELS="plain")
    assert json.loads(done.stdout)["answer"] == "Ida"


def test_every_public_name_is_there_and_documented():
    reference = (ROOT / "docs/api.md").read_text()
    assert all(getattr(hf_mrc, name) and f"`{name}" in reference for name in hf_mrc.__all__)
    fields = hf_mrc.RNetConfig.__annotations__ | hf_mrc.AoAConfig.__annotations__
    assert [name for name in fields if f"`{name}`" not in reference] == []
