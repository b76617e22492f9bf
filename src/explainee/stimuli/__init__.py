"""Images, their frame and their classes."""
