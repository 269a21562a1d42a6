"""The page that `audit --out` and `compare --out` write."""

import json
from html import unescape

from experiment_logs import results
from pages import MARKUP, embedded, rows, section, surefoot
from toy_streams import ToyStream

from surefoot.core.errors import SurefootError
from surefoot.logs import read_log
from surefoot.logs.audit import audit_log
from surefoot.report.page.audit import audit_page
from surefoot.report.page.compare import comparison_page
from surefoot.report.page.render import view
from surefoot.streams.comparison import Cell, Cost, StudyResult
from surefoot.streams.paired import Solution, rewards
from surefoot.streams.scoring import summarise


def test_an_audit_is_also_written_as_a_page_with_its_text_kept_as_text_and_no_part_of_a_key(tmp_path):
    cut_in_two = f"{'x' * 180} hf_{'k' * 34}"
    log = results(tmp_path, (1.0, "keep"), (0.9, "keep", MARKUP), (0.899, "keep", cut_in_two), (0.9, "discard"))
    printed = surefoot(tmp_path, "audit", log, "--noise=0.01", "--json", "--out=audit.html")
    html = (tmp_path / "audit.html").read_text()
    assert json.loads(printed)["keeps"] == 3 and "1.000 → 0.899" in html and "1 of 2 keeps" in html
    assert MARKUP not in html and MARKUP in unescape(html) and "hf_kkk" not in html
    assert embedded(html, "details")["2"]["idea"] == MARKUP

    page = audit_page(audit_log(read_log(log), 0.01))
    assert [(row[0], row[2]) for row in rows(section(page, "keeps"))] == [("2", "likely real"), ("3", "within noise")]
    assert [row[0] for row in rows(section(page, "close"))] == ["4"]
    assert "is not a Surefoot report" in surefoot(tmp_path, "audit", log, "--out", log, code=1)


def test_every_real_log_has_a_page_that_lists_its_experiments(corpus):
    shown = 0
    for path in sorted((corpus / "logs").iterdir()):
        try:
            log = read_log(path)
        except SurefootError:
            continue
        seen = view(audit_page(audit_log(log)))
        assert len(seen["trials"]) == len(log.latest.rows) and "What next?" in seen["html"], path.name
        shown += 1
    assert shown > 20


def comparison(gain, seeds):
    def study(arm, seed):
        reward = 0.5 + seed / 100 + (gain + (-1) ** seed / 1000) * (arm == "bold")
        found, cost = (Solution(2, 0.5, reward),), Cost(runs=2, seconds=1, calls=1, usd=0.25)
        cell = Cell(arm, None, seed, 1)
        return StudyResult(cell=cell, rewards=rewards(found, reward), solutions=found, attempts=1, valid=1, cost=cost)

    studies = [study(arm, seed) for arm in ("plain", "bold") for seed in range(seeds)]
    return comparison_page(summarise("trial", ["plain", "bold"], ["task"], 0.9, studies))


def test_a_comparison_recommends_an_arm_only_for_a_real_gain():
    def said(page):
        return [answer.headline for answer in page.answers]

    assert said(comparison(0.2, 6)) == ["+0.2", "Yes", "$3.00", "Prefer bold."]
    assert said(comparison(-0.2, 6)) == ["Nothing", "No", "$3.00", "Stay with plain."]
    assert said(comparison(0.2, 2)) == ["+0.2", "Cannot tell", "$1.00", "Run it again with --seeds 5."]
    page = comparison(0.2, 6)
    assert ["bold", "final solution", "+0.2"] in [row[:3] for row in rows(section(page, "gains-0"))]
    assert list(view(page)["charts"]) == ["progress-0", "gains-0"]


def test_compare_writes_its_page(tmp_path):
    ToyStream(tmp_path, tasks=1).compare("default", "default", "--seeds=1", "--out", tmp_path / "compare.html")
    assert (tmp_path / "compare.html").read_text().count("Cannot tell from 1 seed") == 1
