"""Writes results into the project: bench/results.json, the tables of docs/benchmarks.md, and the README's chart."""

import re
from pathlib import Path

from chart import draw
from comparison import Comparison, compare, compare_all
from results import Results
from rows import HEADLINES
from table import as_markdown, markdown_table, standing, target

ROOT = Path(__file__).resolve().parents[2]
PUBLISHED = ROOT / "bench/results.json"
PAGE = ROOT / "docs/benchmarks.md"
CHART = ROOT / "docs/benchmarks.svg"


class CannotPublish(Exception):
    pass


def merged(new: Results) -> Results:
    """A filtered run replaces its own rows, and a full one all."""
    if new.quick:
        raise CannotPublish("the figures of a quick run are too rough to publish")
    if not new.filtered or not PUBLISHED.exists():
        return new
    old = Results.load(PUBLISHED)
    if old.machine != new.machine:
        raise CannotPublish(f"the other rows are from {old.machine}, so only a full run can be published from here")
    old.rows |= new.rows
    return old


def trailing(comparisons: list[Comparison]) -> str:
    rows = [["Work", "Ratio (range)", "Target"]]
    varied = ""
    for each in comparisons:
        title = each.line.title
        if title.startswith(" "):
            title = f"{varied}, {title.strip()}"
        else:
            varied = title
        if each.trails:
            rows.append([title, standing(each), target(each)])
    return markdown_table(rows)


def filled(page: str, parts: dict[str, str]) -> str:
    """Replaces what stands between `<!-- NAME -->` and `<!-- end -->`."""
    for name, part in parts.items():
        place = re.search(f"<!-- {name} -->\n(.*?)<!-- end -->", page, re.DOTALL)
        if place is None:
            raise CannotPublish(f"{PAGE.name} needs the lines <!-- {name} --> and <!-- end -->")
        page = page[:place.start(1)] + (f"\n{part}\n\n" if part else "") + page[place.end(1):]
    return page


def publish(new: Results) -> list[Path]:
    """Returns the files that it wrote."""
    if new.failures:
        raise CannotPublish(f"a ratio to the peers that are left could flatter Gyre: {new.failures[0]}")
    results = merged(new)
    sections = compare_all(results)
    parts = {name: as_markdown(comparisons) for name, comparisons in sections.items()}
    parts["machine"] = f"The figures are from {results.machine}."
    parts["trailing"] = trailing([each for comparisons in sections.values() for each in comparisons])
    PAGE.write_text(filled(PAGE.read_text("utf-8"), parts), "utf-8")
    CHART.write_text(draw(compare(HEADLINES, results)), "utf-8")
    results.save(PUBLISHED)
    return [PUBLISHED, PAGE, CHART]
