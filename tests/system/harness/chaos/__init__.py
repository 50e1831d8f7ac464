"""Clients work on three instances while faults strike. Then a checker holds what they saw against every promise."""
