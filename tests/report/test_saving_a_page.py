"""`--out` replaces nothing but a report, and never leaves half of one."""

import resource
import signal
import stat

import pytest
from pages import surefoot
from toy import Toy

from surefoot import Study

# All that a full disk left of a report from the first release.
RELEASED = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src &#39;none&#39;">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>project · Surefoot</title>
"""


@pytest.fixture
def toy(tmp_path):
    toy = Toy(tmp_path)
    Study.open(toy.path)
    return toy


@pytest.mark.parametrize("text", ["<!doctype html><title>Made by Surefoot</title>", f"<p>Mine</p>{RELEASED}"])
def test_another_file_stays_also_behind_a_link(toy, text):
    toy.write({"index.html": text, "log.tsv": "commit\tloss\tstatus\na\t2\tkeep\nb\t1\tkeep\n"})
    (toy.path / "link.html").symlink_to("index.html")
    for command in (["report"], ["audit", "log.tsv"], ["compare", "vanilla", "default"]):
        for name in ("index.html", "link.html"):
            assert "is not a Surefoot report" in surefoot(toy.path, *command, "--out", name, code=1)
    assert (toy.path / "index.html").read_text() == text
    assert "Is a directory" in surefoot(toy.path, "report", "--out", ".", code=1)


def test_a_report_is_replaced_and_keeps_its_link_and_permissions(toy):
    (report := toy.outside / "r").write_text(RELEASED)
    report.chmod(0o600)
    (toy.path / "link.html").symlink_to(report)
    for _ in range(2):
        surefoot(toy.path, "report", "--out", "link.html")
    assert (report.read_text().endswith("</html>"), stat.S_IMODE(report.stat().st_mode)) == (True, 0o600)


@pytest.mark.parametrize("before", [{}, {"r.html": RELEASED}])
def test_a_write_that_fails_half_way_leaves_what_was_there(toy, before):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))

    (toy.path / "out").mkdir()
    toy.write({f"out/{name}": text for name, text in before.items()})
    printed = toy.start("report", "--out", "out/r.html", preexec_fn=limit).communicate()[0]
    assert "Cannot write out/r.html" in printed
    assert {path.name: path.read_text() for path in (toy.path / "out").iterdir()} == before


def test_standard_output_gets_the_page(toy):
    assert toy.cli("report", "--out", "/dev/stdout").startswith("<!doctype html>")
