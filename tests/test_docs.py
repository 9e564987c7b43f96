"""The manual's examples run, in a copy of `models/`: Python blocks, and the commands of `sh` blocks."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?ms)^```(python|sh)\n(.*?)^```")
RUN = ["README.md", "api.md", "architecture.md", "journeys.md", "netlist.md"]


@pytest.mark.parametrize("page", [page for page in PAGES if page.name in RUN], ids=lambda page: page.name)
def test_the_examples_run(cli, tmp_path, monkeypatch, page):
    shutil.copytree(ROOT / "models", tmp_path / "models")
    monkeypatch.chdir(tmp_path)
    blocks, namespace = BLOCK.findall(page.read_text()), {}
    assert blocks
    for language, code in blocks:
        if language == "python":
            exec(code, namespace)
        else:
            for line in code.replace("\\\n", "").splitlines():
                program, *arguments = shlex.split(line, comments=True)
                assert program == "logic2hw"
                cli(*arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
