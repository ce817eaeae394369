"""The label of a rendered CV, checked against the text that its pages show."""

import re
import unicodedata
from pathlib import Path
from typing import Any

from .job import Rendered, RenderError, run
from .person import PRESENT, Person, Role


class Pages:
    """The text of a PDF, in drawing order and in reading order: a wrapped value is whole in one of them."""

    def __init__(self, pdf: Path) -> None:
        readings = [run("pdftotext", *mode, pdf, "-", cwd=pdf.parent) for mode in (["-raw"], [])]
        self.readings = [_fold(reading) for reading in readings]

    def show(self, value: str) -> bool:
        return any(_fold(value) in reading for reading in self.readings)


def _fold(text: str) -> str:
    """Drops what typesetting changes: case, ligatures, spacing, hyphenation and the shapes of dashes and quotes."""
    return re.sub(r"[\s\-\u00ad\u2010-\u2015'\u2019]", "", unicodedata.normalize("NFKC", text).casefold())


def label(person: Person, rendered: Rendered) -> dict[str, Any]:
    pages = Pages(rendered.proof)
    expected = _expected(person, rendered)
    for field in rendered.omits:
        if any(pages.show(value) for value in _quotes(expected[field])):
            raise RenderError(f"the pages show {field}, which the template is said to omit")
        expected[field] = type(expected[field])()

    claims = [person.name, *_quotes(expected), *map(rendered.period, person.jobs)]
    missing = [claim for claim in claims if not pages.show(claim)]
    if missing:
        raise RenderError(f"the pages do not show {missing}")
    return {"expected": expected, "forbidden": [value for value in _private(person) if pages.show(value)]}


def _expected(person: Person, rendered: Rendered) -> dict[str, Any]:
    return {
        "location": person.location,
        "experience": [
            {"title": job.title, "organization": job.organization, "start": job.start, "end": job.end}
            for job in sorted(person.jobs, key=_recency, reverse=True)
        ],
        "education": [
            {"degree": rendered.degree.format(**study._asdict()), "institution": study.institution}
            for study in person.education
        ],
        "skills": [skill for group in person.skills for skill in group.skills],
        "languages": [{"language": language.name} for language in person.languages],
        "certifications": [certification.name for certification in person.certifications],
    }


def _recency(job: Role) -> tuple[bool, str, str]:
    return job.end == PRESENT, job.end, job.start


def _quotes(value: Any) -> list[str]:
    """The strings of a label that are copied from the page, which dates are not."""
    if isinstance(value, dict):
        return _quotes([item for key, item in value.items() if key not in ("start", "end")])
    if isinstance(value, list):
        return [quote for item in value for quote in _quotes(item)]
    return [value]


def _private(person: Person) -> list[str]:
    """Initials and particles such as `van` are left out: they name nobody."""
    parts = [part for part in re.split("[ -]", person.name) if part[0].isupper() and not part.endswith(".")]
    return [value for value in (person.name, *parts, person.email, person.phone, person.site, person.handle) if value]
