"""Which images and classes a study asks about."""
