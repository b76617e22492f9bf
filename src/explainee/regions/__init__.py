"""Drawings and outlines, and the human maps made from them."""
