"""The model of Yang, Folke and Shafto (2022), on arrays and tables."""
