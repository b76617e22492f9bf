"""The files of annotation tools. Each reader yields regions."""
