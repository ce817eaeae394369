"""JSON Resume's themes, through `resumed`, kept as HTML or printed by Chromium."""

import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from .job import JOINED_DEGREE, LONE_DEGREE, ROOT, Job, Rendered, run
from .person import PRESENT, Person, Role, Study
from .wording import Wording

MODULES = ROOT / "node_modules"
REMOTE_BOOTSTRAP = re.compile(r"""(?:https?:)?//[^"']*/bootstrap(?:\.min)?\.css""")
# Themes link to web fonts and avatars. The printed page may load local files only.
LOCAL_ONLY = """<meta http-equiv="Content-Security-Policy" content="default-src file: data: 'unsafe-inline'">"""
CHROMIUM_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-pdf-header-footer",
]


class Theme(NamedTuple):
    wording: Wording
    degree: str = LONE_DEGREE
    omits: tuple[str, ...] = ()


BRITISH_MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sept Oct Nov Dec"
THEMES = {
    "even": Theme(Wording(), "{degree} in {subject}"),
    "flat": Theme(Wording(pattern="{year}-{month}", own_words={"present": ""}), omits=("location", "certifications")),
    "macchiato": Theme(Wording(pattern="{month}/{year}"), JOINED_DEGREE, omits=("certifications",)),
    "elegant": Theme(Wording(pattern="{short}, {year}"), "{subject}, {degree}"),
    "kendall": Theme(Wording(pattern="{long} {year}"), omits=("certifications",)),
    "stackoverflow": Theme(Wording(own_words={"present": "Current", "short_months": BRITISH_MONTHS}), JOINED_DEGREE),
}


def render(job: Job, work: Path) -> Rendered:
    source, page, pdf = work / "resume.json", work / "cv.html", work / "cv.pdf"
    source.write_text(json.dumps(_resume(job.person)), "utf-8")
    resumed = MODULES / ".bin" / "resumed"
    # West of Greenwich, themes print the month before the one that they are given.
    env = os.environ | {"TZ": "UTC"}
    run(resumed, "render", source, "--theme", f"jsonresume-theme-{job.template}", "--output", page, cwd=ROOT, env=env)
    _print(page, pdf)
    theme = THEMES[job.template]
    return Rendered(work / f"cv.{job.format}", pdf, theme.wording.period, theme.degree, theme.omits)


def _print(page: Path, pdf: Path) -> None:
    bootstrap = MODULES / "bootstrap" / "dist" / "css" / "bootstrap.min.css"
    html = REMOTE_BOOTSTRAP.sub(bootstrap.as_uri(), page.read_text("utf-8"))
    local = page.with_name("local.html")
    local.write_text(html.replace("<head>", f"<head>{LOCAL_ONLY}", 1), "utf-8")
    # Chromium does not start as root with its sandbox on.
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    paths = [f"--user-data-dir={page.with_name('chromium')}", f"--print-to-pdf={pdf}", local.as_uri()]
    run("chromium", *CHROMIUM_FLAGS, *as_root, *paths, cwd=page.parent)


def _resume(person: Person) -> dict[str, Any]:
    """An employer, a site and a language each go under two keys: older themes read an older schema."""
    sections = {
        "basics": _basics(person),
        "work": [_work(job) for job in person.jobs],
        "volunteer": [
            {"organization": role.organization, "position": role.title} | _details(role) for role in person.volunteering
        ],
        "projects": [{"name": project.title} | _details(project) for project in person.projects],
        "education": [
            {"institution": study.institution, "studyType": study.degree, "area": study.subject} | _dates(study)
            for study in person.education
        ],
        "awards": [{"title": award.name, "awarder": award.issuer, "date": award.date} for award in person.awards],
        "certificates": [certification._asdict() for certification in person.certifications],
        "publications": [{"name": publication} for publication in person.publications],
        "skills": [{"name": name or "Key Skills", "keywords": skills} for name, skills in person.skills],
        "languages": [{"language": name, "name": name, "fluency": level} for name, level in person.languages],
    }
    return {name: section for name, section in sections.items() if section}


def _basics(person: Person) -> dict[str, Any]:
    basics: dict[str, Any] = {key: getattr(person, key) for key in ("name", "email", "phone", "summary")}
    basics |= {"label": person.headline, "location": {"city": person.location}, "profiles": []}
    if person.site:
        basics["url"] = basics["website"] = f"https://{person.site}"
    if person.handle:
        url = f"https://social.example.com/{person.handle}"
        basics["profiles"] = [{"network": "LinkedIn", "username": person.handle, "url": url}]
    return basics


def _work(job: Role) -> dict[str, Any]:
    employer = {"name": job.organization, "company": job.organization}
    return employer | {"position": job.title, "location": job.place} | _details(job)


def _details(role: Role) -> dict[str, Any]:
    return _dates(role) | {"highlights": role.points}


def _dates(entry: Role | Study) -> dict[str, Any]:
    return {"startDate": entry.start} | ({} if entry.end == PRESENT else {"endDate": entry.end})
