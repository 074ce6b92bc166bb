import functools
import hashlib
import shutil
import tarfile
import threading
from dataclasses import replace
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from click.testing import CliRunner

from tomori_env.bench_cases.songs import (
    catalogued_song,
    ensure_audio,
    freeze,
    listings,
    read_stems,
    thaw,
)
from tomori_env.bench_cases.songs.catalogue import Download
from tomori_env.cli import main
from tomori_env.errors import InfrastructureError, TomoriError


@pytest.fixture
def site(tmp_path, monkeypatch, cache):
    """A folder served on loopback, in place of every catalogued address."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path / "song")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        for name, listing in listings().items():
            url = f"http://127.0.0.1:{server.server_port}/"
            monkeypatch.setitem(listings(), name, replace(listing, base_url=url))
        yield tmp_path / "song"
        server.shutdown()


def publish(name, path, file):
    content = path.read_bytes()
    download = Download(file, path.name, len(content), hashlib.sha256(content).hexdigest())
    listings()[name] = replace(listings()[name], downloads=(download,))
    return download


@pytest.fixture
def published(site, write_stems):
    write_stems("5.Stem PAD + BASS.wav")
    return publish("rubidium", site / "5.Stem PAD + BASS.wav", "bass.wav")


def test_the_command_lists_and_downloads_with_licence_and_checksum(published):
    listed = CliRunner().invoke(main, ["songs"]).output
    assert all(name in listed for name in listings()) and "yes" not in listed
    result = CliRunner().invoke(main, ["songs", "Rubidium"])
    assert (
        result.exit_code == 0 and "CC0 1.0" in result.output and published.sha256 in result.output
    )
    assert "yes" in CliRunner().invoke(main, ["songs"]).output


def test_a_suite_downloads_its_song_only_when_it_needs_the_audio(published, cache):
    record = freeze(catalogued_song("rubidium"))
    assert "folder" not in record
    shutil.rmtree(cache)
    song = thaw(record)
    assert not cache.exists()
    ensure_audio(song)
    assert song.path(song.stems[0]).stat().st_size == published.size


@pytest.mark.parametrize("content", [b"something else", None])
def test_a_wrong_or_missing_download_is_refused_and_not_kept(site, published, content):
    path = site / published.source
    path.write_bytes(content) if content else path.unlink()
    with pytest.raises(InfrastructureError, match=r"(?s)Cannot download.*TOMORI_SONGS"):
        catalogued_song("rubidium")
    assert not list(listings()["rubidium"].folder.iterdir())


def test_a_damaged_copy_is_downloaded_again(published):
    song = catalogued_song("rubidium")
    song.path(song.stems[0]).write_bytes(b"damaged")
    assert catalogued_song("rubidium") == song


def test_the_papers_song_comes_out_of_its_archive(site, write_stems):
    members = listings()["medleydb-sample"].members.values()
    write_stems(*(f"MedleyDB_sample/Audio/{member}" for member in members))
    with tarfile.open(site / "sample.tar.gz", "w:gz") as tar:
        tar.add(site / "MedleyDB_sample", "MedleyDB_sample")
    publish("medleydb-sample", site / "sample.tar.gz", "sample.tar.gz")
    song = catalogued_song("medleydb-sample")
    assert [s.role for s in song.stems] == ["acoustic_guitar", "winds", "strings", "room", "room"]
    mix = site / "MedleyDB_sample/Audio/Phoenix_ScotchMorris_MIX.wav"
    assert song.mix.read_bytes() == mix.read_bytes()


@pytest.mark.parametrize("name", ["rubidium", "potassium"])
def test_the_cc0_songs_are_found_by_checksum(site, shared, monkeypatch, name):
    pytest.importorskip("av")
    monkeypatch.setenv("TOMORI_SONGS", str(shared / "multitracks"))
    assert catalogued_song(name).stems == read_stems(shared / "multitracks" / name).stems


def test_bad_names_and_folders_are_explained(site, monkeypatch):
    with pytest.raises(TomoriError, match="Try: medleydb-sample, rubidium"):
        catalogued_song("caesium")
    monkeypatch.setenv("TOMORI_SONGS", str(site / "nowhere"))
    with pytest.raises(TomoriError, match="TOMORI_SONGS names"):
        catalogued_song("rubidium")
