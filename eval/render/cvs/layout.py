"""A word-processor layout: its type, its wording, and how it writes the parts that every CV has."""

from abc import ABC, abstractmethod
from dataclasses import replace

from docx.document import Document

from . import word
from .person import Person, Role
from .wording import Wording


class Layout(ABC):
    font = "Carlito"
    size = 10.5
    wording = Wording()

    def __init__(self, person: Person) -> None:
        self.person = person
        self.wording = replace(self.wording, language=person.language)
        self.document: Document = word.blank(self.font, self.size)

    @abstractmethod
    def build(self) -> None:
        """Writes the whole CV into `document`."""

    @abstractmethod
    def entry(self, area: word.Area, role: Role) -> None:
        """Writes one job, degree or project."""

    def heading(self, area: word.Area, text: str) -> None:
        word.coloured_heading(area, text)

    def items(self, area: word.Area, section: str) -> None:
        word.bullets(area, self.person.lines(section))

    def entries(self, area: word.Area, section: str) -> None:
        for role in word.entries(self.person, section):
            self.entry(area, role)

    def content(self, area: word.Area, section: str) -> None:
        if section == "summary":
            word.write(area, self.person.summary)
        elif section in word.DATED_SECTIONS:
            self.entries(area, section)
        else:
            self.items(area, section)

    def body(self, area: word.Area, sections: list[str]) -> None:
        for section, heading in word.headed(self.person, self.wording, sections):
            self.heading(area, heading)
            self.content(area, section)
