"""A fictional person, as a file under `people/` describes them."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

PRESENT = "present"
USUAL_ORDER = "jobs education projects publications volunteering awards skills certifications languages".split()


class Role(NamedTuple):
    """A job, a project or voluntary work. Dates are `YYYY-MM`, `YYYY` or `present`."""

    title: str
    organization: str
    place: str
    start: str
    end: str
    points: list[str]


class Study(NamedTuple):
    degree: str
    subject: str
    institution: str
    place: str
    start: str
    end: str

    @property
    def full_degree(self) -> str:
        return f"{self.degree} {self.subject}"


class Credential(NamedTuple):
    """A certification or an award."""

    name: str
    issuer: str
    date: str

    @property
    def year(self) -> str:
        return self.date.partition("-")[0]

    @property
    def line(self) -> str:
        return f"{self.name}, {self.issuer} ({self.year})"


class SkillGroup(NamedTuple):
    """A flat list of skills is one group with no name."""

    name: str
    skills: list[str]

    @property
    def listed(self) -> str:
        return ", ".join(self.skills)


class Language(NamedTuple):
    name: str
    level: str


@dataclass(frozen=True)
class Person:
    name: str
    headline: str
    location: str
    email: str
    phone: str
    jobs: list[Role]
    projects: list[Role]
    volunteering: list[Role]
    education: list[Study]
    certifications: list[Credential]
    awards: list[Credential]
    skills: list[SkillGroup]
    languages: list[Language]
    publications: list[str]
    order: list[str]
    language: str = "en"
    site: str = ""
    handle: str = ""
    summary: str = ""

    @property
    def sections(self) -> list[str]:
        """The sections that have content, in the person's order."""
        return [section for section in self.order if getattr(self, section)]

    @property
    def contacts(self) -> list[str]:
        handle = self.handle and f"@{self.handle}"
        return [contact for contact in (self.location, self.phone, self.email, self.site, handle) if contact]

    def roles(self, section: str) -> list[Role]:
        return {"jobs": self.jobs, "projects": self.projects, "volunteering": self.volunteering}[section]

    def lines(self, section: str) -> list[str]:
        """A section without periods, as one line for each item."""
        return {
            "skills": [line for group in self.skills for line in _skill_lines(group)],
            "languages": [f"{language.name} ({language.level})" for language in self.languages],
            "certifications": [certification.line for certification in self.certifications],
            "awards": [award.line for award in self.awards],
            "publications": self.publications,
        }[section]


def _skill_lines(group: SkillGroup) -> list[str]:
    return [f"{group.name}: {group.listed}"] if group.name else group.skills


def load(path: Path) -> Person:
    fields: dict[str, Any] = {"publications": [], "order": USUAL_ORDER} | tomllib.loads(path.read_text("utf-8"))
    for section in ("jobs", "projects", "volunteering"):
        fields[section] = [Role._make([*entry["role"], entry["points"]]) for entry in fields.get(section, [])]
    rows: dict[str, Any] = {
        "education": Study,
        "certifications": Credential,
        "awards": Credential,
        "skills": SkillGroup,
        "languages": Language,
    }
    for section, row_type in rows.items():
        fields[section] = [row_type(*row) for row in fields.get(section, [])]
    return Person(**fields)
