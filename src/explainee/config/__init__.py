"""The configuration. Its models hold every default, and generate the schema."""
