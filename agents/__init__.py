"""Agents: the protocol and its implementations."""
