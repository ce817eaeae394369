"""The word-processor layouts of the held-out set. Do not read them while tuning."""

from docx.enum.section import WD_SECTION
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml.ns import qn
from docx.shared import Cm

from . import word
from .layout import Layout
from .person import Role
from .word import Area, bullets, joined, write
from .wording import Wording


class Grid(Layout):
    """A ruled table for each section: employer, title and dates in a row, and duties in a merged row below."""

    font = "Liberation Sans"
    size = 10
    wording = Wording(dash=" - ", second_headings=True)

    def build(self) -> None:
        self.document.add_paragraph(self.person.name, "Title")
        word.write_lines(self.document, self.person.contacts)
        self.body(self.document, self.person.sections)

    def heading(self, area: Area, text: str) -> None:
        area.add_paragraph(text, "Heading 2")

    def entries(self, area: Area, section: str) -> None:
        self.grid = word.table(self.document, 6.5, 6, 4.5)
        self.grid.style = "Table Grid"
        super().entries(area, section)

    def entry(self, area: Area, role: Role) -> None:
        texts = (role.organization, role.title, self.wording.period(role))
        for cell, text in zip(word.row(self.grid), texts, strict=True):
            write(cell, text, bold=True)
        if role.points:
            first, _, last = word.row(self.grid)
            bullets(first.merge(last), role.points)


class Columns(Layout):
    """A centred name above text that flows through two newspaper columns."""

    size = 12
    wording = Wording()

    def build(self) -> None:
        name = write(self.document, self.person.name, bold=True, size=26)
        contacts = write(self.document, "  ·  ".join(self.person.contacts), size=9)
        name.alignment = contacts.alignment = WD_ALIGN_PARAGRAPH.CENTER
        section = self.document.add_section(WD_SECTION.CONTINUOUS)
        section._sectPr.find(qn("w:cols")).set(qn("w:num"), "2")
        self.body(self.document, self.person.sections)

    def entry(self, area: Area, role: Role) -> None:
        write(area, role.title, bold=True, before=8)
        if role.organization:
            write(area, f"{role.organization}, {role.place}")
        write(area, self.wording.period(role), italic=True, size=10)
        bullets(area, role.points)


class MarginHeadings(Layout):
    """One table, with each heading in the left cell of its section's row, and a running page header."""

    font = "Liberation Serif"
    size = 11
    wording = Wording(pattern="{long} {year}")
    HEADING_WIDTH = 4.2

    def build(self) -> None:
        self.document.sections[0].header.paragraphs[0].text = f"{self.person.name}\t\t{self.person.email}"
        write(self.document, self.person.name, size=20)
        write(self.document, " | ".join(self.person.contacts))
        grid = word.table(self.document, self.HEADING_WIDTH, word.TEXT_WIDTH - self.HEADING_WIDTH)
        for section, heading in word.headed(self.person, self.wording, self.person.sections):
            left, right = word.row(grid)
            write(left, heading.upper(), bold=True, size=9)
            self.content(right, section)
            write(right, "")

    def entry(self, area: Area, role: Role) -> None:
        if role.organization:
            write(area, role.organization, bold=True).add_run(f" — {role.place}")
        write(area, role.title, italic=True).add_run(f" ({self.wording.period(role)})")
        bullets(area, role.points)


class Hanging(Layout):
    """Dates, a tab and a hanging indent, with line breaks inside the paragraph and underlined headings."""

    wording = Wording(pattern="{month}.{year}", second_headings=True)
    INDENT = 4.0

    def build(self) -> None:
        write(self.document, self.person.name, bold=True, size=16)
        for contact in self.person.contacts:
            write(self.document, contact).alignment = WD_ALIGN_PARAGRAPH.RIGHT
        self.body(self.document, self.person.sections)
        word.page_footer(self.document, "\t")

    def heading(self, area: Area, text: str) -> None:
        write(area, text, bold=True, before=14).runs[0].underline = True

    def items(self, area: Area, section: str) -> None:
        if section == "publications":
            super().items(area, section)
        else:
            write(area, "; ".join(self.person.lines(section)))

    def entry(self, area: Area, role: Role) -> None:
        paragraph = write(area, f"{self.wording.period(role)}\t", before=6)
        paragraph.add_run(role.title).bold = True
        paragraph.add_run("\n" + joined("\n", joined(", ", role.organization, role.place), ". ".join(role.points)))
        paragraph.paragraph_format.left_indent = Cm(self.INDENT)
        paragraph.paragraph_format.first_line_indent = Cm(-self.INDENT)
        paragraph.paragraph_format.tab_stops.add_tab_stop(Cm(self.INDENT))


class Banner(Layout):
    """The name in a text box across the top, and the lists in another on the right."""

    font = "Liberation Sans"
    size = 10
    wording = Wording(pattern="{month}/{year}")

    def build(self) -> None:
        page = self.document.sections[0]
        page.top_margin, page.right_margin = Cm(4.5), Cm(7.5)
        banner, side = word.scratch(self.document), word.scratch(self.document)
        write(banner, self.person.name.upper(), bold=True, size=22)
        write(banner, self.person.headline, size=12)
        self.body(self.document, word.side_panel(side, self.person, self.wording))
        anchor = self.document.paragraphs[0]
        word.text_box(anchor, side, left=14, top=4.5, width=6.2, height=22)
        word.text_box(anchor, banner, left=1.8, top=1.5, width=18.4, height=2.4)

    def entry(self, area: Area, role: Role) -> None:
        write(area, role.title, bold=True, size=11, before=8)
        write(area, joined("  /  ", role.organization, role.place, self.wording.period(role)), size=9)
        bullets(area, role.points)


LAYOUTS: dict[str, type[Layout]] = {
    "grid": Grid,
    "columns": Columns,
    "margin-headings": MarginHeadings,
    "hanging": Hanging,
    "banner": Banner,
}
