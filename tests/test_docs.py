"""The manual's Python snippets run, and its links lead somewhere."""

import re

import pytest

from tests.cloze_helpers import make_cloze
from tests.helpers import ROOT, make_examples, write_json

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("hf_mrc/pretrained/*/README.md")]
SNIPPETS = {
    f"{page.relative_to(ROOT)}:{number}": code
    for page in PAGES
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
}


@pytest.mark.parametrize("name", SNIPPETS)
def test_snippet_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for file in ("train.json", "dev.json"):
        write_json(tmp_path / file, make_examples(40))
    for seed, file in enumerate(("cloze-train.json", "cloze-valid.json")):
        write_json(tmp_path / file, make_cloze(40, seed))
    (tmp_path / "vectors.txt").write_text("lives 1 0\nworks 0 1\n")
    names = {}
    exec(SNIPPETS[name], names)
    assert "hf_mrc" in names


def test_links_lead_to_files():
    for page in PAGES:
        targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
        assert [target for target in targets if not (page.parent / target).exists()] == [], page
