"""Tables and logs from the programs that run experiments."""
