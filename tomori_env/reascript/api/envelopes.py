"""Envelopes."""

from tomori_env.reascript.registry import Key

ENVELOPE_BY_CHUNK = Key("", lambda subject: 0)
