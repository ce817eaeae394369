"""The styles of LaTeX's moderncv class, through pdflatex."""

import re
from pathlib import Path

from .job import JOINED_DEGREE, Job, Rendered, run
from .person import Person
from .wording import Wording

DATE_PATTERNS = {
    "classic": "{short} {year}",
    "casual": "{month}/{year}",
    "banking": "{long} {year}",
    "oldstyle": "{short} {year}",
    "fancy": "{month}/{year}",
}

# The class's default icons need a Debian package of 500 MB. This file, found first, selects its other set.
ICONS = r"\RequirePackage{moderncviconsmarvosym}"


def render(job: Job, work: Path) -> Rendered:
    wording = Wording(job.person.language, DATE_PATTERNS[job.template])
    lines = [*_preamble(job), r"\begin{document}", r"\makecvtitle", *_body(job.person, wording), r"\end{document}"]
    (work / "cv.tex").write_text("\n".join(lines), "utf-8")
    (work / "moderncviconssymbols.sty").write_text(ICONS, "utf-8")
    # The second pass knows the number of pages, for the footer.
    for _ in range(2):
        run("pdflatex", "-interaction=nonstopmode", "-halt-on-error", "cv.tex", cwd=work)
    return Rendered(work / "cv.pdf", work / "cv.pdf", wording.period, JOINED_DEGREE)


def _escape(text: str) -> str:
    return re.sub(r"[&%$#_]", r"\\\g<0>", text)


def _command(name: str, *arguments: str) -> str:
    return f"\\{name}" + "".join(f"{{{_escape(argument)}}}" for argument in arguments)


def _preamble(job: Job) -> list[str]:
    person = job.person
    optional = {"homepage": person.site, "social[linkedin]": person.handle}
    return [
        r"\documentclass[11pt,a4paper,sans]{moderncv}",
        _command("moderncvstyle", job.template),
        r"\moderncvcolor{blue}",
        r"\usepackage[T1]{fontenc}",
        r"\usepackage{lmodern}",
        r"\usepackage[scale=0.78]{geometry}",
        _command("name", *person.name.split(" ", 1)),
        _command("title", person.headline),
        _command("address", person.location, "", ""),
        _command("phone[mobile]", person.phone),
        _command("email", person.email),
        *(_command(name, value) for name, value in optional.items() if value),
    ]


def _body(person: Person, wording: Wording) -> list[str]:
    lines = []
    if person.summary:
        lines += [_command("section", wording.heading("summary")), _command("cvitem", "", person.summary)]
    for section in person.sections:
        lines += [_command("section", wording.heading(section)), *_entries(person, section, wording)]
    return lines


def _entries(person: Person, section: str, wording: Wording) -> list[str]:
    match section:
        case "jobs" | "projects" | "volunteering":
            return [
                _command("cventry", wording.period(role), role.title, role.organization, role.place, "")
                + _points(role.points)
                for role in person.roles(section)
            ]
        case "education":
            return [
                _command("cventry", wording.period(study), study.full_degree, study.institution, study.place, "", "")
                for study in person.education
            ]
        case "skills":
            return [_command("cvitem", group.name, group.listed) for group in person.skills]
        case "languages":
            return [_command("cvitemwithcomment", *language, "") for language in person.languages]
        case "awards":
            return [_command("cvitem", award.year, f"{award.name}, {award.issuer}") for award in person.awards]
        case _:
            return [_command("cvlistitem", line) for line in person.lines(section)]


def _points(points: list[str]) -> str:
    items = "".join(f"\\item {_escape(point)}\n" for point in points)
    return f"{{\\begin{{itemize}}{items}\\end{{itemize}}}}" if points else "{}"
