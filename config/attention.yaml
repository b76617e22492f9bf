# Jain and Wallace's "Attention is not Explanation", on the Stanford Sentiment Treebank.
# Run it with `explainee run attention`. docs/attention.md has every key.
name: attention
attention:
  # Or your own table of text, label and split, as a path or an address.
  texts: https://raw.githubusercontent.com/successar/AttentionExplanation/425a89a49a8b3bffc3f5e8338287e2ecd0cf1fa2/preprocess/SST/sst_dataset.csv
  seeds: 3
  transformer: {name: distilbert/distilbert-base-uncased-finetuned-sst-2-english, sentences: 100}
