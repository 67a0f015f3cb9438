"""The files of a finding's folder, and the pages that sum up a run."""

from pathlib import Path

from corpus.files import Files, finding_files
from corpus.finding import Finding
from corpus.report import Report
from reports import overview
from reports.conclusion import conclude
from reports.issue import issue_text
from reports.junit import junit
from reports.page import page
from reports.rendering import render
from reports.repro import repro_files


def folder_files(finding: Finding, title: str) -> Files:
    repro = repro_files(finding, title)
    attachments = [*finding.attachments, *(name for name in repro if name != "repro.py")]
    issue = issue_text(finding, title, repro["repro.py"].decode(), attachments)
    return {**finding_files(finding), **repro, "issue.md": issue.encode(errors="replace")}


def summary_files(report: Report, out: Path) -> Files:
    items, conclusion = overview.items(report, out), conclude(report)
    summary = render("summary.md", report=report, conclusion=conclusion, overview=overview, items=items)
    return {
        "index.html": page(report, conclusion, items),
        "summary.md": summary.encode(),
        "junit.xml": junit(report, conclusion, items),
    }
