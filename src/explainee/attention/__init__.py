"""Jain and Wallace's tests of whether attention explains, and the models that they test."""
