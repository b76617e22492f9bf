"""Explain boosted trees on any table."""
