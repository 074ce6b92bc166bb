import shutil

import pytest

from tomori_env.bench_cases.suite_files import read_suite
from tomori_env.bench_cases.suites import DATA
from tomori_env.errors import TomoriError


@pytest.mark.parametrize(
    ("file", "change", "cause"),
    [
        ("suite.json", lambda text: text[:-9], r"suite\.json: .* line \d+"),
        ("suite.json", lambda text: "[" * 100_000, r"suite\.json: maximum recursion"),
        ("suite.json", lambda text: text.replace('"stems"', '"x"'), "'stems' is missing"),
        ("suite.json", lambda text: text.replace('"start"', '"gone"'), r"gone\.rpp"),
        ("steps.jsonl", lambda text: text[:-9], r"steps\.jsonl, line 110: Invalid JSON"),
        ("steps.jsonl", lambda text: "", "must hold steps"),
        ("steps.jsonl", lambda text: text * 2, "a number of its own"),
    ],
)
def test_damage_to_a_suite_is_located(tmp_path, file, change, cause):
    suite = shutil.copytree(DATA / "bench", tmp_path / "suite")
    (path,) = suite.rglob(file)
    path.write_text(change(path.read_text("utf-8")), "utf-8")
    with pytest.raises(TomoriError, match=f"damaged.*{cause}"):
        read_suite(suite)
