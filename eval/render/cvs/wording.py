"""Headings and dates in a person's language."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .person import PRESENT, Role, Study

LANGUAGES: dict[str, Any] = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


@dataclass(frozen=True)
class Wording:
    """How a template words things. `pattern` may use `year`, `month`, `short` and `long`."""

    language: str = "en"
    pattern: str = "{short} {year}"
    dash: str = " – "
    second_headings: bool = False
    # What the template has in place of the language's `present` or `short_months`.
    own_words: dict[str, str] = field(default_factory=dict)

    def heading(self, section: str) -> str:
        return str(LANGUAGES[self.language]["headings"][section][self.second_headings])

    def date(self, date: str) -> str:
        words = LANGUAGES[self.language] | self.own_words
        if date == PRESENT:
            return str(words["present"])
        year, _, month = date.partition("-")
        if not month:
            return year
        index = int(month) - 1
        short, long = words["short_months"].split()[index], words["months"].split()[index]
        return self.pattern.format(year=year, month=month, short=short, long=long)

    def period(self, entry: Role | Study) -> str:
        return self.date(entry.start) + self.dash + self.date(entry.end)
