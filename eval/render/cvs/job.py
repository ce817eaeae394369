"""What a tool is asked for, and what it gives back."""

import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from .person import Person, Role

ROOT = Path(__file__).resolve().parent.parent
# Far above the few seconds that a tool needs; it ends one that waits for input.
TOOL_TIMEOUT_SECONDS = 180
JOINED_DEGREE = "{degree} {subject}"
LONE_DEGREE = "{degree}"


class RenderError(Exception):
    pass


@dataclass(frozen=True)
class Job:
    name: str
    template: str
    person: Person
    format: str


@dataclass(frozen=True)
class Rendered:
    file: Path
    # The file as a PDF, which shows what a reader sees.
    proof: Path
    # How the template prints a position's dates.
    period: Callable[[Role], str]
    # How it prints a degree, as a pattern. A subject that stands apart from its degree is no part of the label.
    degree: str
    # The fields of a label that the template does not print.
    omits: tuple[str, ...] = ()


def run(*command: str | Path, cwd: Path, env: Mapping[str, str] | None = None) -> str:
    """Runs a tool to its end and returns its output."""
    try:
        done = subprocess.run(
            command,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TOOL_TIMEOUT_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise RenderError(f"cannot run {command[0]} (see README.md for the set-up): {error}") from error
    if done.returncode != 0:
        raise RenderError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout
