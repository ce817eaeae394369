"""Forges results for measuring `audit`: reads lines of `run --json`, and prints each with one edit of a kind.

    python3 eval/audit/edit.py changed < answers.jsonl > changed.jsonl

New values come from the same field of another line, so that they are plausible and within the schema.
"""

import copy
import json
import random
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

Json = Any
# The fields that a reader can mistake for each other.
SIBLINGS = [("title", "organization"), ("degree", "institution")]
# An edit that changes nothing, or finds no place, is drawn again so often.
TRIES = 50


@dataclass
class Place:
    """A value's container and key, and the field's path without indexes."""

    container: Json
    key: Json
    field: str

    @property
    def value(self) -> Json:
        return self.container[self.key]


def places(value: Json, field: str = "") -> Iterator[Place]:
    if isinstance(value, dict):
        keys = [(key, f"{field}.{key}") for key in value]
    else:
        keys = [(index, f"{field}[]") for index in range(len(value))] if isinstance(value, list) else []
    for key, inner in keys:
        yield Place(value, key, inner)
        yield from places(value[key], inner)


def values_of(results: list[Json], field: str) -> list[Json]:
    return [place.value for result in results for place in places(result) if place.field == field]


def lists(result: Json) -> list[Place]:
    return [place for place in places(result) if isinstance(place.value, list)]


def change(result: Json, results: list[Json], rng: random.Random) -> None:
    place = rng.choice([place for place in places(result) if isinstance(place.value, str)])
    place.container[place.key] = rng.choice(values_of(results, place.field))


def swap(result: Json, _: list[Json], rng: random.Random) -> None:
    items = [place.value for place in places(result) if isinstance(place.value, dict)]
    pairs: list[Json] = [(item, first, second) for item in items for first, second in SIBLINGS if first in item]
    if not pairs or rng.random() < 0.5:
        pairs = [(place.value, at - 1, at) for place in lists(result) for at in range(1, len(place.value))]
    container, first, second = rng.choice(pairs)
    container[first], container[second] = container[second], container[first]


def add(result: Json, results: list[Json], rng: random.Random) -> None:
    place = rng.choice(lists(result))
    if len(place.value) < max(map(len, values_of(results, place.field))):
        place.value.insert(rng.randint(0, len(place.value)), rng.choice(values_of(results, f"{place.field}[]")))


def drop(result: Json, _: list[Json], rng: random.Random) -> None:
    items = rng.choice([place.value for place in lists(result) if place.value])
    items.pop(rng.randrange(len(items)))


def replace(result: Json, results: list[Json], rng: random.Random) -> None:
    result.update(rng.choice(results))


Edit = Callable[[Json, list[Json], random.Random], None]
EDITS: dict[str, Edit] = {"changed": change, "swapped": swap, "added": add, "dropped": drop, "other": replace}


def forge(result: Json, results: list[Json], edit: Edit, rng: random.Random) -> Json | None:
    for _ in range(TRIES):
        forged = copy.deepcopy(result)
        try:
            edit(forged, results, rng)
        except IndexError:
            continue
        if forged != result:
            return forged
    return None


def main() -> None:
    if len(sys.argv) != 2 or sys.argv[1] not in EDITS:
        sys.exit(f"usage: edit.py {'|'.join(EDITS)} < ANSWERS")
    kind = sys.argv[1]
    lines = [line for line in map(json.loads, sys.stdin) if "result" in line]
    results, rng = [line["result"] for line in lines], random.Random(kind)
    for line in lines:
        if forged := forge(line["result"], results, EDITS[kind], rng):
            print(json.dumps({**line, "result": forged}))


if __name__ == "__main__":
    main()
