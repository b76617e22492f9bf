"""Saliency maps: computed from a network, or imported."""
