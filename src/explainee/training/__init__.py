"""Small models that the workflow trains itself."""
