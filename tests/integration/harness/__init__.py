"""Temporary servers on loopback, and helpers that run tidemark against them. See docs/testing.md."""
