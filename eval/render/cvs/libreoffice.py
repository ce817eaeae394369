"""Word-processor layouts, saved by LibreOffice as DOCX, ODT, RTF, DOC or PDF."""

from pathlib import Path

from . import layouts_held_out, layouts_tune
from .job import JOINED_DEGREE, Job, Rendered, run

LAYOUTS = layouts_tune.LAYOUTS | layouts_held_out.LAYOUTS


def render(job: Job, work: Path) -> Rendered:
    layout = LAYOUTS[job.template](job.person)
    layout.build()
    draft = work / "cv.docx"
    layout.document.save(str(draft))
    file = _convert(draft, job.format, work / "saved")
    proof = file if job.format == "pdf" else _convert(file, "pdf", work / "proof")
    return Rendered(file, proof, layout.wording.period, JOINED_DEGREE)


def _convert(source: Path, extension: str, folder: Path) -> Path:
    # Settings of its own keep it apart from a LibreOffice that is open. They are slow to make, so jobs share them.
    settings = f"-env:UserInstallation={(folder.parent.parent / 'libreoffice').as_uri()}"
    run("soffice", settings, "--headless", "--convert-to", extension, "--outdir", folder, source, cwd=source.parent)
    return folder / f"{source.stem}.{extension}"
