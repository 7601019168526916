"""Passes, pipelines and their registry."""
