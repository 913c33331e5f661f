"""The interfaces through which the rest of FinGuard uses models."""

from collections.abc import Sequence
from typing import Protocol

from finguard.common.arrays import Float32Array


class TextEncoder(Protocol):
    """Maps texts to unit vectors.

    Attributes:
        fingerprint: Identifies the vector space. Vectors with different fingerprints never mix.
        query_prompt: The prefix that the model expects on a query.
        document_prompt: The prefix that the model expects on a document.
    """

    fingerprint: str
    query_prompt: str
    document_prompt: str

    def encode(self, texts: Sequence[str]) -> Float32Array:
        """Embed `texts` as they are, without adding a prompt."""

    def encode_queries(self, queries: Sequence[str]) -> Float32Array:
        """Embed `queries` with the query prompt."""
        return self.encode([self.query_prompt + query for query in queries])


class Reranker(Protocol):
    """A cross-encoder."""

    def score_texts(self, query: str, texts: Sequence[str]) -> Float32Array:
        """Return the relevance logit of each text for `query`."""
