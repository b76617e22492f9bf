"""Seeded, simulated participants. They test the machinery and are never evidence."""
