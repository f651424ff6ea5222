"""The main figures, for a terminal or a script."""

from typing import Any

from lihe.analysis.figures import Part
from lihe.analysis.intervals import Estimate, compare
from lihe.analysis.overview import AUDIT, HELD_OUT, TRAINED, Overview, parts
from lihe.analysis.study import Study, counted
from lihe.metrics import judge, summarise

PART_KEYS = {HELD_OUT: "held_out", TRAINED: "trained_on", AUDIT: "audit"}


def summary_json(study: Study) -> dict[str, Any]:
    """The four metrics on all rows. Parts that are kept apart, and a comparison, add keys only where they exist."""
    outcomes = [judge(case.true_boxes, case.prediction, study.rules) for case in study.cases]
    summary: dict[str, Any] = dict(summarise(outcomes))
    for part, rows in parts(study.cases).groups.items():
        if part in PART_KEYS:
            summary[PART_KEYS[part]] = summarise(outcomes[row] for row in rows) | {"rows": len(rows)}
    if study.rival:
        before = [judge(case.true_boxes, case.rival, study.rules).right for case in study.cases]
        result = compare([case.photo for case in study.cases], before, [outcome.right for outcome in outcomes])
        summary["against"] = {
            "pr": result.before,
            "fixed": len(result.fixed),
            "broken": len(result.broken),
            "difference": result.difference.value,
            "low": result.difference.low,
            "high": result.difference.high,
            "p_value": result.p_value,
            "verdict": result.verdict,
        }
    return summary


def summary_text(overview: Overview) -> str:
    sections = [_part_text(overview, part) for part in overview.parts]
    supervision = [
        " ".join([f"Checkpoint {each.checkpoint}.", *each.lines, *each.overlaps]) for each in overview.supervision
    ]
    return "\n\n".join([*sections, "\n".join(supervision)]).rstrip()


def _part_text(overview: Overview, part: Part) -> str:
    lines = [f"{part.name}: {counted(part.rows, 'row')}, {counted(part.photos, 'photo')}, {overview.rules}"]
    lines += part.cautions
    lines += ["", f"{'':<24}{'score':>6}{'95% by photo':>16}{'rows':>9}  always nothing"]
    for score in part.scores:
        figures = f"{_estimate(score.estimate)}{score.rows:>9,}{score.floor:>16.1f}" if score.estimate else "   n/a"
        lines.append(f"{overview.metrics[score.metric]:<24}{figures}")
    titles = {key: title for key, (title, _) in overview.causes.items()} | {
        key: stage.title for key, stage in overview.stages.items()
    }
    for heading, shares in (("Pr lost to", part.causes), ("Pr won by mending", part.gains)):
        if part.causes:
            lines += ["", heading]
            lines += [f"  {titles[each.name]:<22}{_estimate(each.estimate)}{each.rows:>9,}" for each in shares]
    if part.comparison:
        lines += ["", f"Against {overview.rival}, Pr went from {part.comparison.sentence}"]
    return "\n".join(lines)


def _estimate(estimate: Estimate) -> str:
    return f"{estimate.value:>6.1f}{estimate.span:>16}"
