"""Renders labelled CVs through real tools, into a folder for each set."""

import argparse
import json
import shutil
import sys
import tempfile
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from cvs import jsonresume, labels, libreoffice, moderncv, person, rendercv
from cvs.job import ROOT, Job, Rendered, RenderError

SETS = ("tune", "held-out")
TOOLS: dict[str, Callable[[Job, Path], Rendered]] = {
    "rendercv": rendercv.render,
    "moderncv": moderncv.render,
    "jsonresume": jsonresume.render,
    "libreoffice": libreoffice.render,
}


class Planned(NamedTuple):
    set: str
    tool: str
    job: Job


def plan(set_name: str) -> list[Planned]:
    folder = ROOT / set_name
    planned = []
    for tool, template, who, extension in tomllib.loads((folder / "plan.toml").read_text("utf-8"))["files"]:
        job = Job(f"{tool}-{template}-{who}", template, person.load(folder / "people" / f"{who}.toml"), extension)
        planned.append(Planned(set_name, tool, job))
    return planned


def produce(planned: Planned, scratch: Path, out: Path) -> None:
    """Writes a file and its label, or neither if the label is not true of the file."""
    job = planned.job
    work = scratch / job.name
    work.mkdir()
    rendered = TOOLS[planned.tool](job, work)
    label = labels.label(job.person, rendered)
    folder = out / planned.set
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(rendered.file, folder / f"{job.name}.{job.format}")
    (folder / f"{job.name}.json").write_text(json.dumps(label, ensure_ascii=False, indent=1) + "\n", "utf-8")


def check_apart(tune: list[Planned], held_out: list[Planned]) -> None:
    """Nothing is held out if the tuning set has it too."""

    def used(plans: list[Planned]) -> set[str]:
        return {name for _, tool, job in plans for name in (f"{tool} {job.template}", job.person.name)}

    if shared := used(tune) & used(held_out):
        sys.exit(f"both sets use {sorted(shared)}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the folder that gets tune/ and held-out/")
    parser.add_argument("--tool", action="append", choices=TOOLS, help="only this tool; may be repeated")
    parser.add_argument("--set", choices=SETS, help="only this set")
    arguments = parser.parse_args()

    tune, held_out = map(plan, SETS)
    check_apart(tune, held_out)
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        for planned in tune + held_out:
            if planned.tool not in (arguments.tool or TOOLS) or arguments.set not in (None, planned.set):
                continue
            name = f"{planned.set}/{planned.job.name}.{planned.job.format}"
            try:
                produce(planned, Path(scratch), arguments.out)
                print(name, flush=True)
            except RenderError as error:
                print(f"{name}: {error}", file=sys.stderr)
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
