"""Participants' guesses of the AI's class."""
