import errno
import json
import os
import shutil
import signal
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest
from commands import FUZZ, agreed, environment, fuzz, processes_with, report, wait_for

from corpus.errors import UserError
from corpus.files import read_finding
from corpus.report import Report, Tally
from fuzz.campaign.coordinator import Coordinator
from fuzz.campaign.messages import Done, Lost, Started
from fuzz.campaign.schedule import Schedule
from fuzz.known.review import Review
from fuzz.store.ledger import Ledger
from fuzz.store.runs import read_run
from reports.terminal import Terminal

RUN = ("run", "--ops", "CumSum", "--dtypes", "float32", "--max-nodes", "2", "--jobs", "1", "--seed", "1")
FAULTS = "reverse_ignored,exclusive_ignored"


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shards")
    for part in (1, 2):
        fuzz(*RUN, "--cases", 60, "--shard", f"{part}/2", "--out", f"parts/{part}", cwd=folder, faults=FAULTS)
    return folder


def test_shards_merge_into_one_finding_for_each_bug(shards):
    parts = [report(shards / "parts" / name) for name in "12"]
    done = fuzz("report", "parts", "parts/1", "--out", "merged", cwd=shards)
    merged = report(shards / "merged")
    assert (done.returncode, merged["cases"], "warning" in done.stdout) == (1, 60, False)
    assert [len(each["findings"]) for each in (*parts, merged)] == [2, 2, 2]
    assert sum(each["count"] for each in merged["findings"]) == merged["backends"]["onnxruntime"]["failed"]
    assert all((shards / "merged" / each["path"] / "repro.py").exists() for each in merged["findings"])
    assert "only 1 of 2 shards" in fuzz("report", "parts/2", "--out", "half", cwd=shards).stdout


@pytest.mark.parametrize("limit", [1, 3, 16, 32, 33, 100, 257])
def test_shards_split_the_cases_with_no_overlap_and_none_is_empty(limit):
    taken = []
    for schedule in (Schedule.of_shard(limit, part, 3) for part in range(3)):
        assert schedule.total or limit < 3
        while schedule.pending:
            taken += schedule.take()
    assert sorted(taken) == list(range(limit))


def test_a_run_outlives_kill_and_sigterm(tmp_path, shards):
    out, scratch = tmp_path / "fuzz-out", tmp_path / "scratch"
    scratch.mkdir()

    def start(*arguments):
        variables = {**environment(FAULTS), "TMPDIR": str(scratch)}
        return subprocess.Popen([FUZZ, *arguments], cwd=tmp_path, env=variables, stdout=subprocess.PIPE)

    with start(*RUN, "--time", "1h") as first:
        try:
            wait_for(lambda: list(out.glob("findings/*")))
            assert processes_with(scratch) or not Path("/proc").exists()
            with pytest.raises(UserError, match="another run is writing"), Ledger(out):
                pass
        finally:
            first.kill()
    wait_for(lambda: not processes_with(scratch))
    assert all(map(read_finding, out.glob("findings/*")))

    with start("run", "--resume") as second:
        try:
            wait_for(lambda: report(out)["cases"] >= 32)
        finally:
            second.send_signal(signal.SIGTERM)
        second.communicate()
    assert second.returncode == 130

    total = (report(out)["cases"] // 16 + 2) * 16
    assert fuzz("run", "--resume", "--cases", total, cwd=tmp_path, faults=FAULTS).returncode == 1
    data = report(out)
    assert data["cases"] == Tally(**data["backends"]["onnxruntime"]).cases == total
    assert {each["id"] for each in data["findings"]} == {p.name for p in shards.glob("parts/1/findings/*")}
    assert "another --seed" in fuzz("run", "--resume", "--seed", 2, cwd=tmp_path).stderr


def test_a_finding_written_after_the_last_save_is_taken_up_and_an_earlier_run_is_kept(tmp_path, shards):
    old, late = (read_finding(folder) for folder in shards.glob("parts/1/findings/*"))
    with Ledger(tmp_path, Report(seed=1)) as ledger:
        ledger.add(old, "ort")
        ledger.save(final=True)
    with Ledger(tmp_path, Report(seed=2)) as ledger:
        ledger.save()
        ledger.add(late, "ort")
    assert [entry.id for entry in read_run(tmp_path)[0].findings] == [late.id]
    assert [entry.id for entry in Report.read(tmp_path / "earlier/report-1.json").findings] == [old.id]
    assert read_finding(tmp_path / "findings" / old.id).id == old.id


def test_a_full_disk_leaves_no_half_of_anything(tmp_path, shards, monkeypatch):
    first, second = (read_finding(folder) for folder in shards.glob("parts/1/findings/*"))
    write = Path.write_bytes

    def fill(path, data):
        write(path, data[: len(data) // 2])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with Ledger(tmp_path) as ledger:
        ledger.add(first, "ort")
        ledger.save()
        monkeypatch.setattr(Path, "write_bytes", fill)
        for action in (lambda: ledger.add(second, "ort"), ledger.save):
            with pytest.raises(UserError, match="No space left"):
                action()
        assert ledger.entry(second.id) is None
    assert [each.id for each in read_run(tmp_path)[1]] == [first.id]
    assert not list(tmp_path.glob(".partial-*"))


def test_a_report_cannot_point_out_of_its_folder(tmp_path, shards):
    run = shutil.copytree(shards / "parts" / "1", tmp_path / "run")
    data = report(run)
    data["findings"][0]["path"] = "../elsewhere"
    (run / "report.json").write_text(json.dumps(data))
    with pytest.raises(UserError, match="cannot be a finding's ID and folder"):
        read_run(run)


class DyingPool:
    """Its one worker dies once on the first block, and always on the second."""

    size = 1

    def __init__(self):
        self.starts = []

    def ready(self, worker):
        return True

    def submit(self, worker, task):
        self.task = task
        self.starts.append(task.indices.start)

    def events(self, timeout):
        yield 0, Started("ort", "1")
        dies = self.starts == [0] or self.starts[-1] == 16
        yield 0, Lost() if dies else Done("ort", range(0), generated=len(self.task.indices))


def test_the_cases_of_a_lost_worker_are_tried_once_more(tmp_path):
    pool = DyingPool()
    with Ledger(tmp_path) as ledger:
        Coordinator(ledger, Review(), {"ort": Schedule(48)}, {}, None, Terminal()).run(pool)
    assert (pool.starts, ledger.report.cases, ledger.report.lost) == ([0, 0, 16, 16, 32], 32, 16)


class DeadPool(DyingPool):
    def events(self, timeout):
        yield 0, Lost()


def test_a_run_whose_workers_all_die_has_tested_nothing(tmp_path):
    with Ledger(tmp_path) as ledger:
        ledger.report.progress.flags = {"cases": 32}
        Coordinator(ledger, Review(), {"ort": Schedule(32)}, {}, None, Terminal()).run(DeadPool())
        ledger.save(final=True)
    assert agreed(tmp_path, 2, "Nothing was tested")["lost"] == 32


@pytest.mark.skipif(not find_spec("ray"), reason="needs the extra 'ray'")
def test_ray_finds_what_a_local_run_finds(tmp_path, shards):
    (tmp_path / "backends").mkdir()
    (tmp_path / "backends" / "__init__.py").touch()
    done = fuzz(*RUN, "--cases", 60, "--shard", "1/2", "--ray", "local", cwd=tmp_path, faults=FAULTS)
    assert done.returncode == 1, done.stderr
    here, there = (report(each) for each in (shards / "parts" / "1", tmp_path / "fuzz-out"))
    assert [(e["id"], e["count"]) for e in there["findings"]] == [
        (e["id"], e["count"]) for e in here["findings"]
    ]
