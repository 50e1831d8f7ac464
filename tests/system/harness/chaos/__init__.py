"""Clients work on three instances under injected faults. A checker then tests their history against each promise."""
