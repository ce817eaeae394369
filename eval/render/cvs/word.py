"""The parts from which people build a CV in a word processor."""

from collections.abc import Iterator

import docx
from docx.document import Document
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Cm, Pt, RGBColor
from docx.table import Table, _Cell
from docx.text.paragraph import Paragraph

from .person import Person, Role
from .wording import Wording

Area = Document | _Cell

# An A4 page, in centimetres.
PAGE_WIDTH, PAGE_HEIGHT, MARGIN = 21.0, 29.7, 2.0
TEXT_WIDTH = PAGE_WIDTH - 2 * MARGIN
ACCENT = RGBColor(0x1F, 0x4E, 0x79)
DATED_SECTIONS = ("jobs", "education", "projects", "volunteering")
SIDE_SECTIONS = ("skills", "languages", "certifications")


def blank(font: str, size: float) -> Document:
    document = docx.Document()
    page = document.sections[0]
    page.page_width, page.page_height = Cm(PAGE_WIDTH), Cm(PAGE_HEIGHT)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Cm(MARGIN)
    normal = document.styles["Normal"]
    normal.font.name, normal.font.size = font, Pt(size)
    normal.paragraph_format.space_after, normal.paragraph_format.line_spacing = Pt(2), 1
    return document


def entries(person: Person, section: str) -> list[Role]:
    """The entries of a dated section. A degree is laid out like a job."""
    if section != "education":
        return person.roles(section)
    return [Role(each.full_degree, each.institution, each.place, each.start, each.end, []) for each in person.education]


def headed(person: Person, wording: Wording, sections: list[str]) -> Iterator[tuple[str, str]]:
    """Each section with its heading, after the summary if there is one."""
    for section in ["summary", *sections] if person.summary else sections:
        yield section, wording.heading(section)


def joined(separator: str, *parts: str) -> str:
    return separator.join(part for part in parts if part)


def write(
    area: Area, text: str, *, bold: bool = False, italic: bool = False, size: float = 0, before: float = 0
) -> Paragraph:
    """Adds a paragraph with direct formatting. `size` and the space `before` are in points."""
    unused = isinstance(area, _Cell) and len(area.paragraphs) == 1 and not area.paragraphs[0].runs
    paragraph = area.paragraphs[0] if unused else area.add_paragraph()
    paragraph.paragraph_format.space_before = Pt(before)
    run = paragraph.add_run(text)
    run.bold, run.italic = bold, italic
    if size:
        run.font.size = Pt(size)
    return paragraph


def write_lines(area: Area, lines: list[str]) -> None:
    for line in lines:
        write(area, line)


def bullets(area: Area, lines: list[str]) -> None:
    for line in lines:
        write(area, line).style = "List Bullet"


def coloured_heading(area: Area, text: str, *, spaced: bool = False) -> None:
    """A heading by its looks alone, with no heading style."""
    paragraph = write(area, text, bold=True, size=12, before=12)
    paragraph.paragraph_format.keep_with_next = True
    run = paragraph.runs[0]
    run.font.color.rgb = ACCENT
    if spaced:
        run.font.all_caps = True
        # Two points between letters, in twentieths of a point.
        run._r.get_or_add_rPr().append(parse_xml(f'<w:spacing {nsdecls("w")} w:val="40"/>'))


def side_panel(area: Area, person: Person, wording: Wording) -> list[str]:
    """Writes the contacts and the short lists, and returns the sections that are left."""
    coloured_heading(area, wording.heading("contact"))
    write_lines(area, person.contacts)
    for section in person.sections:
        if section in SIDE_SECTIONS:
            coloured_heading(area, wording.heading(section))
            bullets(area, person.lines(section))
    return [section for section in person.sections if section not in SIDE_SECTIONS]


def table(document: Document, *widths: float) -> Table:
    """A table with no rows and no borders. Widths are in centimetres."""
    made: Table = document.add_table(0, len(widths))
    made.autofit = False
    for column, width in zip(made.columns, widths, strict=True):
        column.width = Cm(width)
    return made


def row(grid: Table) -> tuple[_Cell, ...]:
    return tuple(grid.add_row().cells)  # type: ignore[no-untyped-call]


def scratch(document: Document) -> _Cell:
    """An area outside the text, to be moved into a text box."""
    holder = table(document, TEXT_WIDTH)
    document.element.body.remove(holder._tbl)
    return row(holder)[0]


def text_box(anchor: Paragraph, content: _Cell, left: float, top: float, width: float, height: float) -> None:
    """Floats `content` on the anchor's page. Lengths are in centimetres from the page's corner."""
    style = (
        f"position:absolute;margin-left:{left}cm;margin-top:{top}cm;width:{width}cm;height:{height}cm;"
        "mso-position-horizontal-relative:page;mso-position-vertical-relative:page"
    )
    picture = parse_xml(
        f'<w:pict {nsdecls("w")} xmlns:v="urn:schemas-microsoft-com:vml">'
        f'<v:shape type="#_x0000_t202" style="{style}" fillcolor="#e8eef4" stroked="f">'
        "<v:textbox><w:txbxContent/></v:textbox></v:shape></w:pict>"
    )
    next(picture.iter(qn("w:txbxContent"))).extend(paragraph._p for paragraph in content.paragraphs)
    anchor.add_run()._r.append(picture)


def page_footer(document: Document, text: str) -> None:
    """`text`, then the number of the page."""
    paragraph = document.sections[0].footer.paragraphs[0]
    paragraph.text = text
    field = f'<w:fldSimple {nsdecls("w")} w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>'
    paragraph._p.append(parse_xml(field))
