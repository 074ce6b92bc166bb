import importlib
import os
import subprocess
import sys

import numpy as np
import pytest

from tomori_env.audio import jit, media

KERNEL = """
from tomori_env.audio.jit import cached_jit
from helper import twice

@cached_jit()
def kernel(x):
    return twice(x)
"""
HELPER = "import numba\ntwice = numba.njit(lambda x: x * %d)"

# A limit on the size of files stands in for a full disk: writes fail part of the way through.
FULL_DISK = """
import resource, sys
from pathlib import Path
from tomori_env.audio import media
from tomori_env.errors import InfrastructureError

stem, out = map(Path, sys.argv[1:])
audio = media._decode(stem, media.RATE)
resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
for write in (lambda: media.load(stem), lambda: media.write_wav(out, audio)):
    try:
        write()
    except InfrastructureError as error:
        print(error)
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TOMORI_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def source(tmp_path, monkeypatch):
    (folder := tmp_path / "source").mkdir()
    (folder / "kernel.py").write_text(KERNEL)
    (folder / "helper.py").write_text(HELPER % 2)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    return folder


def run_afresh():
    """The kernel's result as a new process would get it, and whether the cache served it."""
    jit._digest.cache_clear()
    kernel = importlib.import_module("kernel").kernel
    result = kernel(10)
    del sys.modules["kernel"], sys.modules["helper"]
    return result, bool(kernel.stats.cache_hits)


def test_a_kernel_is_compiled_again_when_its_helper_in_another_file_changes(source):
    assert [run_afresh(), run_afresh()] == [(20, False), (20, True)]
    (source / "helper.py").write_text(HELPER % 3)
    assert [run_afresh(), run_afresh()] == [(30, False), (30, True)]
    assert len(list(source.rglob("*.nbc"))) == 1


def test_cut_off_machine_code_is_compiled_again(source):
    run_afresh()
    os.truncate(next(source.rglob("*.nbc")), 1000)
    assert [run_afresh(), run_afresh()] == [(20, False), (20, True)]


def test_an_install_that_cannot_be_written_uses_the_cache_folder(source, cache):
    (source / "__pycache__").write_text("a file, not a folder")
    assert [run_afresh(), run_afresh()] == [(20, False), (20, True)]
    assert len(list(cache.rglob("*.nbc"))) == 1


def test_kernels_run_where_nothing_can_be_written(source, cache):
    for path in (source / "__pycache__", cache):
        path.write_text("a file, not a folder")
    assert run_afresh() == (20, False)


def test_a_full_disk_is_explained_and_costs_no_file(tmp_path, cache):
    pytest.importorskip("resource")
    stem, out, audio = tmp_path / "a.wav", tmp_path / "out.wav", np.ones((2, 48_000), np.float32)
    media.write_wav(stem, audio)
    out.write_text("an earlier render")
    printed = subprocess.check_output([sys.executable, "-c", FULL_DISK, stem, out], text=True)
    first, second = printed.splitlines()
    assert "TOMORI_CACHE" in first and f"Cannot write {out}" in second
    assert out.read_text() == "an earlier render"
    assert not [*tmp_path.rglob(".*"), *(cache / "decoded").iterdir()]
    np.testing.assert_array_equal(media.load(stem), audio)
