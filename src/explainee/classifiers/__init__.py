"""Loading a network and running it fast."""
