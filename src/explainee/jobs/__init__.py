"""What joins the library to Snakemake: launching jobs and deciding what is stale."""
