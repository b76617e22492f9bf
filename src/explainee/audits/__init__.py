"""Whether an explainer deserves to be believed. docs/audits.md defines each audit."""
