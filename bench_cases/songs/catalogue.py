"""Real songs that can be downloaded, with their licences and checksums."""

import functools
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from tomori_env.bench_cases.songs.fetching import Progress, Wanted, downloads_folder, fetch
from tomori_env.bench_cases.songs.song import Song
from tomori_env.bench_cases.songs.stems import read_stems
from tomori_env.errors import TomoriError
from tomori_env.storage import replacing


@dataclass(frozen=True)
class Download:
    """A published file: `source` is its name there, and `file` its name here."""

    file: str
    source: str
    size: int
    sha256: str


@dataclass(frozen=True)
class Listing:
    """A catalogued song. If it comes as one archive, `members` maps our files to the archive's."""

    name: str
    title: str
    credit: str
    licence: str
    page: str
    base_url: str
    downloads: tuple[Download, ...]
    members: dict[str, str]

    @property
    def folder(self) -> Path:
        return downloads_folder() / self.name

    @property
    def size(self) -> int:
        return sum(download.size for download in self.downloads)

    @property
    def is_present(self) -> bool:
        files = self.members or [download.file for download in self.downloads]
        return all((self.folder / file).is_file() for file in files)

    def url(self, download: Download) -> str:
        return self.base_url + quote(download.source)


@functools.cache
def listings() -> dict[str, Listing]:
    """The songs that `catalogued_song` can get, by name."""
    import tomllib

    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    for fields in tables.values():
        fields["downloads"] = tuple(Download(**row) for row in fields["downloads"])
        fields.setdefault("members", {})
    return {name: Listing(name, **fields) for name, fields in tables.items()}


def listing_of(name: str) -> Listing:
    """A song's entry in the catalogue, whatever the letter case."""
    if name.lower() not in listings():
        raise TomoriError(f"No catalogued song is called {name!r}. Try: {', '.join(listings())}.")
    return listings()[name.lower()]


def catalogued_song(name: str, *, progress: Progress = lambda size: None) -> Song:
    """Get a song, checked: from the cache, by checksum from `TOMORI_SONGS`, or by download."""
    listing = listing_of(name)
    wanted = [
        Wanted(listing.folder / file.file, file.sha256, file.size, listing.url(file))
        for file in listing.downloads
    ]
    fetch(wanted, progress)
    if listing.members:
        _unpack(wanted[0].path, listing)
    return replace(read_stems(listing.folder), catalogued=True)


def _unpack(archive: Path, listing: Listing) -> None:
    """Members are written to our own names, so the archive's paths decide nothing."""
    import tarfile

    missing = {
        member: listing.folder / file
        for file, member in listing.members.items()
        if not (listing.folder / file).is_file()
    }
    if not missing:
        return
    with tarfile.open(archive) as tar:
        for member in tar:
            name = Path(member.name).name
            if name in missing and (content := tar.extractfile(member)):
                with replacing(missing.pop(name)) as scratch, scratch.open("wb") as file:
                    shutil.copyfileobj(content, file)
    if missing:
        raise TomoriError(f"{archive} lacks {', '.join(missing)}.")
