"""The word-processor layouts of the tuning set."""

from itertools import groupby

from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_TAB_ALIGNMENT
from docx.shared import Cm

from . import word
from .layout import Layout
from .person import Role
from .word import Area, bullets, joined, write
from .wording import Wording


class RightTabs(Layout):
    """Heading styles, real lists, dates at a right tab stop, and the name only in the page header."""

    def build(self) -> None:
        header = self.document.sections[0].header
        header.paragraphs[0].add_run(self.person.name).bold = True
        header.add_paragraph(" | ".join(self.person.contacts))
        self.body(self.document, self.person.sections)

    def heading(self, area: Area, text: str) -> None:
        area.add_paragraph(text, "Heading 1")

    def entry(self, area: Area, role: Role) -> None:
        first = write(area, role.title, bold=True, before=6)
        first.add_run(f"\t{self.wording.period(role)}")
        lines = [first]
        if role.organization:
            lines.append(write(area, f"{role.organization}\t{role.place}", italic=True))
        for line in lines:
            line.paragraph_format.tab_stops.add_tab_stop(Cm(word.TEXT_WIDTH), WD_TAB_ALIGNMENT.RIGHT)
        bullets(area, role.points)


class DateTable(Layout):
    """A table for each entry, with the dates on the left, and the name in the page footer."""

    font = "Liberation Sans"
    size = 10
    wording = Wording(pattern="{month}/{year}", second_headings=True)
    DATE_WIDTH = 4.0

    def build(self) -> None:
        write(self.document, "Curriculum Vitae", bold=True, size=20)
        self.heading(self.document, self.wording.heading("contact"))
        word.write_lines(self.document, [self.person.name, *self.person.contacts])
        self.body(self.document, self.person.sections)
        word.page_footer(self.document, f"{self.person.name} – ")

    def entry(self, area: Area, role: Role) -> None:
        dates, details = word.row(word.table(self.document, self.DATE_WIDTH, word.TEXT_WIDTH - self.DATE_WIDTH))
        write(dates, self.wording.period(role), before=4)
        write(details, role.title, bold=True, before=4)
        if role.organization:
            write(details, f"{role.organization}, {role.place}")
        bullets(details, role.points)


class SideCell(Layout):
    """The whole page is one table row: a narrow cell of lists, and a wide one with letter-spaced headings."""

    wording = Wording(pattern="{long} {year}")
    SIDE_WIDTH = 5.5

    def build(self) -> None:
        side, main = word.row(word.table(self.document, self.SIDE_WIDTH, word.TEXT_WIDTH - self.SIDE_WIDTH))
        write(main, self.person.name.upper(), bold=True, size=22)
        write(main, self.person.headline, size=13)
        self.body(main, word.side_panel(side, self.person, self.wording))

    def heading(self, area: Area, text: str) -> None:
        word.coloured_heading(area, text, spaced=True)

    def entry(self, area: Area, role: Role) -> None:
        write(area, joined(" | ", role.title, role.organization), bold=True, before=6)
        write(area, joined(" | ", self.wording.period(role), role.place), italic=True)
        bullets(area, role.points)


class SideBox(Layout):
    """The lists float in a text box in a wide left margin, and dates come before their entry."""

    font = "DejaVu Sans"
    size = 9
    wording = Wording(dash=" - ", second_headings=True)

    def build(self) -> None:
        self.document.sections[0].left_margin = Cm(7.5)
        name = write(self.document, self.person.name, size=24)
        write(self.document, self.person.headline, italic=True, size=12)
        side = word.scratch(self.document)
        self.body(self.document, word.side_panel(side, self.person, self.wording))
        word.text_box(name, side, left=0.8, top=2, width=6.2, height=24)

    def entry(self, area: Area, role: Role) -> None:
        write(area, self.wording.period(role), size=8, before=8)
        write(area, role.title, bold=True)
        if role.organization:
            write(area, f"{role.organization} · {role.place}")
        bullets(area, role.points)


class Typed(Layout):
    """As on a typewriter: capitals, typed bullets, runs of tabs, and each employer once above its roles."""

    font = "Liberation Serif"
    size = 11
    wording = Wording(pattern="{long} {year}", dash=" to ", second_headings=True)

    def build(self) -> None:
        for line in (self.person.name.upper(), " • ".join(self.person.contacts)):
            write(self.document, line).alignment = WD_ALIGN_PARAGRAPH.CENTER
        self.body(self.document, self.person.sections)

    def heading(self, area: Area, text: str) -> None:
        write(area, "")
        write(area, text.upper(), bold=True)

    def items(self, area: Area, section: str) -> None:
        word.write_lines(area, self.person.lines(section))

    def entries(self, area: Area, section: str) -> None:
        for organization, group in groupby(word.entries(self.person, section), lambda role: role.organization):
            roles = list(group)
            if organization:
                write(area, f"{organization}, {roles[0].place}", bold=True, before=8)
            for role in roles:
                self.entry(area, role)

    def entry(self, area: Area, role: Role) -> None:
        write(area, role.title, italic=True).add_run(f"\t\t\t{self.wording.period(role)}")
        word.write_lines(area, [f"-  {point}" for point in role.points])


LAYOUTS: dict[str, type[Layout]] = {
    "right-tabs": RightTabs,
    "date-table": DateTable,
    "side-cell": SideCell,
    "side-box": SideBox,
    "typed": Typed,
}
