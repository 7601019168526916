"""Seeded random programs with state, collections and control flow."""

from random_programs.programs import random_program

__all__ = ["random_program"]
