"""What an import did, or would do."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

# What a row can bring, in the order that they are shown.
KINDS = {
    "correction": "as corrections",
    "weak": "as weak labels",
    "prediction": "with a model's answer, to review",
    "unlabelled": "to label",
}


@dataclass(frozen=True, slots=True)
class Refused:
    file: str
    where: str  # "line 7"; empty for a whole file
    reason: str

    def __str__(self) -> str:
        return f"{', '.join(filter(None, [self.file, self.where]))}: {self.reason}"


@dataclass
class ImportReport:
    dataset: str
    dry_run: bool = False
    formats: dict[str, str] = field(default_factory=dict)  # of each file of rows
    photos: Counter[str] = field(default_factory=Counter)  # new, known
    rows: Counter[str] = field(default_factory=Counter)  # new, updated, known
    kinds: Counter[str] = field(default_factory=Counter)  # of the new and updated rows
    notes: Counter[str] = field(default_factory=Counter)  # how often each happened
    refused: list[Refused] = field(default_factory=list)

    def summary(self) -> Iterator[str]:
        """Everything but the list of refusals, a line each."""
        yield f'Data set "{self.dataset}"' + (" (dry run: nothing was changed)" if self.dry_run else "")
        for name, title in list(self.formats.items())[:20]:
            yield f"Read {name} as {title}"
        if len(self.formats) > 20:
            yield f"Read {len(self.formats) - 20:,} more files of rows"
        yield f"Photos: {self.photos['new']:,} new, {self.photos['known']:,} already there"
        if self.formats:
            rows = self.rows
            yield f"Rows: {rows['new']:,} new, {rows['updated']:,} updated, {rows['known']:,} already there"
        if self.kinds:
            yield "Taken: " + ", ".join(f"{self.kinds[key]:,} {text}" for key, text in KINDS.items() if self.kinds[key])
        for note, count in self.notes.items():
            yield f"Note: {note} ({count:,})"
        yield f"Refused: {len(self.refused):,}"

    def as_dict(self) -> dict[str, Any]:
        return {
            "dataset": self.dataset,
            "dry_run": self.dry_run,
            "formats": self.formats,
            "photos": {key: self.photos[key] for key in ("new", "known")},
            "rows": {key: self.rows[key] for key in ("new", "updated", "known")},
            "kinds": {key: self.kinds[key] for key in KINDS},
            "notes": dict(self.notes),
            "refused": [{"file": no.file, "where": no.where, "reason": no.reason} for no in self.refused],
        }
