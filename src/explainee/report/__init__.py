"""Figures, findings in words, provenance, and the page that holds them."""
