"""Predict what people will conclude from a classifier's saliency maps."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from explainee.attention.probing import probe_attention
    from explainee.audits.running import audit
    from explainee.classifiers.loading import load_trained
    from explainee.explainers.running import explain, explain_with_errors
    from explainee.statistics.analysing import analyse
    from explainee.tabular.explaining import explain_table

__all__ = [
    "analyse",
    "audit",
    "explain",
    "explain_table",
    "explain_with_errors",
    "load_trained",
    "probe_attention",
]
_MODULES = {
    "analyse": "statistics.analysing",
    "audit": "audits.running",
    "explain": "explainers.running",
    "explain_table": "tabular.explaining",
    "explain_with_errors": "explainers.running",
    "load_trained": "classifiers.loading",
    "probe_attention": "attention.probing",
}


def __getattr__(name: str) -> Any:
    # torch takes seconds to import, and most jobs never need it.
    if name in _MODULES:
        return getattr(import_module(f"explainee.{_MODULES[name]}"), name)
    raise AttributeError(f"module 'explainee' has no attribute {name!r}")
