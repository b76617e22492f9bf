# Snakemake applies this to every run of the workflow.
cores: all
scheduler: greedy # the jobs are alike, and the default solves a linear program for each
# The workflow guards against concurrent and killed runs itself: see explainee/jobs/runs.py.
nolock: true
ignore-incomplete: true
