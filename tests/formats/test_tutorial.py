"""Every block of docs/tutorial.md is run, on the pretrained models, and prints what the page says that it does."""

import re
import shlex
from pathlib import Path

from typer.testing import CliRunner

from lihe.formats import read_rows
from lihe.tasks.exporting import FORMATS
from lihe.workspace import Label
from lihe_app.cli import app

DOCS = Path(__file__).parents[2] / "docs"


def review_everything(workspace):
    """What pressing Enter does; tests/page has the page itself."""
    for item in workspace.items.stream():
        label = Label(boxes=item.prediction.boxes or [])
        workspace.reviews.save(item.id, label, version=item.version, reviewer="test")


def test_the_tutorial(engine, workspace, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("lihe.engine.Engine", lambda settings=None: engine)  # loaded already
    printed = ""
    for kind, block in re.findall(r"```(\w+)\n(.*?)```", (DOCS / "tutorial.md").read_text("utf-8"), re.DOTALL):
        if kind == "text":
            assert all(line.removesuffix("...") in printed for line in block.splitlines()), printed
        elif kind == "csv":
            Path("sentences.csv").write_text(block)
        elif kind == "python":
            exec(block, {})
            printed = capsys.readouterr().out
        else:
            for program, *arguments in map(shlex.split, block.splitlines()):
                if program == "python":
                    exec(arguments[1], {})
                elif arguments == ["serve"]:
                    review_everything(workspace)
                else:
                    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
                    printed = result.stdout
                    assert result.exit_code == ("Refused: 1" in printed), result.output
    assert workspace.items.statuses("tour")["reviewed"] == 8
    assert Path("cups/data.yaml").exists() and len(list(read_rows("people.csv"))) == 4


def test_the_manual_lists_every_format():
    manual = (DOCS / "formats.md").read_text("utf-8")
    assert [name for name in FORMATS if f"| `{name}` |" not in manual] == []
