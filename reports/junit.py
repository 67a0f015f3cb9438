"""`junit.xml`: a test for each finding, which fails only if the finding is new."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from corpus.report import Report
from reports import overview, wording
from reports.rendering import printable


def _add(parent: Element, tag: str, text: str = "", **attributes: object) -> Element:
    """ElementTree escapes markup, but would write the control characters that XML forbids."""
    element = SubElement(parent, tag, {key: printable(str(value)) for key, value in attributes.items()})
    element.text = printable(text)
    return element


def junit(report: Report, items: list[overview.Item]) -> bytes:
    root = Element("testsuites")
    suite = _add(root, "testsuite", name="fuzz", errors=0, time=report.seconds)
    for item in items:
        entry = item.entry
        test = _add(suite, "testcase", classname=entry.backend, name=entry.id)
        if not entry.is_new:
            _add(test, "skipped", message=f"{entry.status}: {entry.title}")
            continue
        parts = [wording.graph_text(item.finding), wording.side_by_side(item.finding)] if item.finding else []
        _add(test, "failure", "\n\n".join([*parts, entry.path]), message=entry.title, type=entry.kind)
    for fixed in report.fixed:
        test = _add(suite, "testcase", classname=fixed.backend, name=fixed.id)
        _add(test, "system-out", f"fixed in {fixed.version}")
    if not len(suite):  # CI systems take a file without tests for a broken job
        _add(suite, "testcase", classname="fuzz", name=overview.verdict(report))
    for name, path in (("tests", "testcase"), ("failures", "*/failure"), ("skipped", "*/skipped")):
        suite.set(name, str(len(suite.findall(path))))
    indent(root)
    return tostring(root, encoding="utf-8", xml_declaration=True) + b"\n"
