"""Models: downloaded and converted to int8 once, then run offline by ONNX Runtime."""

from finguard.models.protocols import Reranker, TextEncoder
from finguard.models.registry import ModelRegistry, get_shared_registry

__all__ = ["ModelRegistry", "Reranker", "TextEncoder", "get_shared_registry"]
