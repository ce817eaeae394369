"""RenderCV's themes, through its command line."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from .job import LONE_DEGREE, ROOT, Job, Rendered, run
from .person import Person, Role, Study
from .wording import LANGUAGES, Wording

# Themes print how long a current job has lasted, so the day is fixed.
TODAY = "2027-01-01"
# This theme prints a degree only in a column of its own.
DEGREE_COLUMN_THEME = "classic"


def render(job: Job, work: Path) -> Rendered:
    person = job.person
    wording = Wording(person.language)
    words = LANGUAGES[person.language]
    source = {
        "cv": _header(person) | {"sections": _sections(person, wording)},
        "design": {"theme": job.template, "header": {"connections": {"phone_number_format": "international"}}},
        "locale": {
            "language": words["name"],
            "present": words["present"],
            "month_abbreviations": words["short_months"].split(),
        },
        "settings": {"current_date": TODAY},
    }
    (work / "cv.yaml").write_text(json.dumps(source, ensure_ascii=False), "utf-8")
    # In this cache Typst finds its icon package and RenderCV its latest version, so neither goes online.
    env = os.environ | {"XDG_CACHE_HOME": str(ROOT / "offline")}
    only_pdf = ["--dont-generate-markdown", "--dont-generate-html", "--dont-generate-png"]
    rendercv = Path(sys.executable).with_name("rendercv")
    run(rendercv, "render", "cv.yaml", "--pdf-path", "cv.pdf", *only_pdf, cwd=work, env=env)
    degree = LONE_DEGREE if job.template == DEGREE_COLUMN_THEME else f"{{degree}} {words['in']} {{subject}}"
    return Rendered(work / "cv.pdf", work / "cv.pdf", wording.period, degree)


def _header(person: Person) -> dict[str, Any]:
    header: dict[str, Any] = {key: getattr(person, key) for key in ("name", "headline", "location", "email", "phone")}
    if person.site:
        header["website"] = f"https://{person.site}"
    if person.handle:
        header["social_networks"] = [{"network": "LinkedIn", "username": person.handle}]
    return header


def _sections(person: Person, wording: Wording) -> dict[str, list[Any]]:
    summary = {wording.heading("summary"): [person.summary]} if person.summary else {}
    return summary | {wording.heading(section): _entries(person, section) for section in person.sections}


def _entries(person: Person, section: str) -> list[Any]:
    match section:
        case "jobs" | "volunteering":
            return [
                {"company": role.organization, "position": role.title, "location": role.place} | _details(role)
                for role in person.roles(section)
            ]
        case "projects":
            return [{"name": project.title} | _details(project) for project in person.projects]
        case "education":
            return [
                {"institution": study.institution, "degree": study.degree, "area": study.subject}
                | {"location": study.place}
                | _dates(study)
                for study in person.education
            ]
        case "skills":
            return [
                {"label": group.name, "details": group.listed} if group.name else group.listed
                for group in person.skills
            ]
        case "languages":
            return [{"label": language.name, "details": language.level} for language in person.languages]
        case _:
            return [{"bullet": line} for line in person.lines(section)]


def _details(role: Role) -> dict[str, Any]:
    return _dates(role) | {"highlights": role.points}


def _dates(entry: Role | Study) -> dict[str, Any]:
    """RenderCV prints a year alone only when it is given as a number."""
    dates = {"start_date": entry.start, "end_date": entry.end}
    return {key: int(date) if date.isdigit() else date for key, date in dates.items()}
