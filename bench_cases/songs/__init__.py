"""Songs to mix: built-in ones, folders of stems, and real ones that can be downloaded."""

from tomori_env.bench_cases.songs.builtin import SYNTH_VERSION, builtin_song
from tomori_env.bench_cases.songs.catalogue import catalogued_song, listings
from tomori_env.bench_cases.songs.records import ensure_audio, freeze, thaw
from tomori_env.bench_cases.songs.song import Role, Section, Song, Stem
from tomori_env.bench_cases.songs.stems import read_stems

__all__ = [
    "SYNTH_VERSION",
    "Role",
    "Section",
    "Song",
    "Stem",
    "builtin_song",
    "catalogued_song",
    "ensure_audio",
    "freeze",
    "listings",
    "read_stems",
    "thaw",
]
