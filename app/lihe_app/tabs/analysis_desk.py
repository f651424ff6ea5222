"""The analyses that people have open, and the answers to their viewers' questions."""

import secrets
import threading
from dataclasses import asdict, dataclass
from typing import Any, Literal

from cachetools import TTLCache
from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from lihe.analysis.cases import Remark
from lihe.analysis.overview import Analysis
from lihe.analysis.report import pack, render_report
from lihe.errors import LiheError, explain
from lihe.progress import Progress
from lihe.tasks.analysing import ground_true_phrases
from lihe.tasks.analysing_workspace import Selection, WorkspaceStudy
from lihe_app.studio import Studio
from lihe_app.tabs.common import item_url, photo_url

KEPT_CASES = 400_000  # in all open analyses; the least recently used goes first
KEPT_SECONDS = 8 * 60 * 60
QUICK_CASES = 5000  # an analysis up to this size is made afresh each time the tab is opened


@dataclass
class Sitting:
    source: WorkspaceStudy
    analysis: Analysis
    report: str | None = None  # until the browser has fetched it

    @property
    def weight(self) -> int:
        return min(len(self.analysis.cases) + 1000, KEPT_CASES)


class Question(BaseModel):
    token: str
    about: Literal["overview", "cards", "trace", "remark", "report"]
    cases: list[NonNegativeInt] = Field([], max_length=100)
    remark: Remark = Remark()


class Desk:
    def __init__(self, studio: Studio) -> None:
        self._studio = studio
        self._sittings: TTLCache[str | None, Sitting] = TTLCache(
            KEPT_CASES, KEPT_SECONDS, getsizeof=lambda each: each.weight
        )
        self._lock = threading.Lock()

    def open(self, chosen: Selection, progress: Progress, replacing: str | None) -> str:
        source = WorkspaceStudy(self._studio.workspace, self._studio.settings, chosen, progress)
        return self._keep(source, progress, replacing)

    def is_costly(self, token: str | None) -> bool:
        with self._lock:
            sitting = self._sittings.get(token)
        return bool(sitting and (len(sitting.analysis.cases) > QUICK_CASES or "phrases" in sitting.analysis.stages))

    def ground_phrases(self, token: str | None, progress: Progress) -> str:
        source = self._get(token).source
        ground_true_phrases(source.study, self._studio.engine, source.open_photo, progress)
        return self._keep(source, progress, token)

    def render(self, token: str | None, editor: str | None, progress: Progress) -> str:
        """Make the report ready to fetch. Gives a new word each time, so that the viewer sees a change."""
        sitting = self._get(token)
        sitting.report = render_report(sitting.analysis, sitting.source.open_photo, progress, editor)
        return secrets.token_hex(4)

    def ask(self, question: Any) -> dict[str, str]:
        """Gradio tells a script nothing of an exception, so a refusal is part of the reply."""
        try:
            return {"packed": pack(self._answer(Question.model_validate(question)))}
        except ValidationError as error:
            return {"error": f"That was refused. {explain(error)}."}
        except LiheError as error:
            return {"error": str(error)}

    def _answer(self, question: Question) -> object:
        sitting = self._get(question.token)
        analysis, cases = sitting.analysis, question.cases
        if any(index >= len(analysis.cases) for index in cases):
            raise LiheError("There is no such case. Press Refresh.")
        match question.about:
            case "overview":
                return analysis.overview()
            case "cards":
                return [_card(analysis, index) for index in cases]
            case "trace":
                return [analysis.cases[index].answer() for index in cases]
            case "remark":
                for index in cases:
                    sitting.source.remark(index, question.remark)
                return True
            case "report":
                report, sitting.report = sitting.report, None
                return report

    def _keep(self, source: WorkspaceStudy, progress: Progress, replacing: str | None) -> str:
        token, sitting = secrets.token_urlsafe(), Sitting(source, Analysis(source.study, progress))
        with self._lock:
            self._sittings.pop(replacing, None)
            self._sittings[token] = sitting
        return token

    def _get(self, token: str | None) -> Sitting:
        with self._lock:
            if sitting := self._sittings.get(token):
                return sitting
        raise LiheError("This analysis is no longer open. Press Refresh." if token else "There is no analysis yet.")


def _card(analysis: Analysis, index: int) -> dict[str, Any]:
    case = analysis.cases[index]
    assert case.item is not None
    urls = {"small": photo_url(case.photo), "large": photo_url(case.photo, small=False), "editor": item_url(case.item)}
    return asdict(analysis.card(index)) | urls
