"""Immutable index segments, which can be filtered and merged without analyzing any text again."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from finguard.common.arrays import (
    BoolArray,
    HashArray,
    IndexArray,
    NamedArrays,
    add_key_prefix,
    compute_offsets,
    group_by_key_prefix,
    pack_text,
    unpack_text,
)
from finguard.retrieval.faiss_index import VectorSegment
from finguard.retrieval.inverted_index import InvertedIndex, hash_texts

type EmbedFunction = Callable[[Sequence[str]], NDArray[np.floating]]

# A change to a document rewrites its segment, whereas each segment adds to the time of a query.
MAX_SEGMENT_DOCUMENTS = 150_000
SMALL_SEGMENT_DOCUMENTS = 2_000
_MERGE_RATIO = 3  # A segment is merged with the later ones once they reach a third of its size.


@dataclass(frozen=True)
class IndexDocument:
    """An analyzed item, ready to be indexed.

    Attributes:
        payload: The text that a search returns for this document.
        kind: Selects the fusion weights.
        views: The texts to embed, by view name. The first view must have at least one text.
        terms: The windows of terms, by BM25 feature name.
        fields: The name and value pairs to filter on.
        key: Distinguishes this version of the item from every other document.
    """

    payload: str
    kind: str
    views: Mapping[str, Sequence[str]]
    terms: Mapping[str, Sequence[Sequence[str]]]
    fields: Sequence[tuple[str, str]] = ()
    key: int = 0


@dataclass(frozen=True, kw_only=True, eq=False)
class Segment:
    """The indexes and payloads of a sequence of documents.

    Attributes:
        keys: The key of each document.
        kinds: The kind of each document.
        payload_bytes: The payloads in UTF-8, concatenated.
        payload_offsets: The start of each payload, followed by the end of the last.
        view_names: The documents' views, even if their vectors are stored elsewhere.
        dense: The vectors by view name. Empty if they are stored elsewhere.
        lexical: The inverted indexes by BM25 feature name.
        field_index: The inverted index of field names, and of name and value pairs.
        field_names: The names of the fields that at least one document has.
    """

    keys: HashArray
    kinds: NDArray[np.str_]
    payload_bytes: NDArray[np.uint8]
    payload_offsets: IndexArray
    view_names: Sequence[str]
    dense: Mapping[str, VectorSegment]
    lexical: Mapping[str, InvertedIndex]
    field_index: InvertedIndex
    field_names: Sequence[str]

    @classmethod
    def build(cls, documents: Sequence[IndexDocument], embed: EmbedFunction | None) -> Segment:
        """Index one or more documents. Without `embed`, the segment has no vectors."""
        payloads = [document.payload.encode() for document in documents]
        return cls(
            keys=np.array([document.key for document in documents], np.uint64),
            kinds=np.array([document.kind for document in documents]),
            payload_bytes=np.frombuffer(b"".join(payloads), np.uint8),
            payload_offsets=compute_offsets(np.array([len(payload) for payload in payloads])),
            view_names=list(documents[0].views),
            dense=embed_views([document.views for document in documents], embed) if embed else {},
            lexical={
                name: InvertedIndex.build([document.terms[name] for document in documents])
                for name in documents[0].terms
            },
            field_index=InvertedIndex.build([[_list_field_terms(document)] for document in documents]),
            field_names=sorted({name for document in documents for name, _ in document.fields}),
        )

    @classmethod
    def merge(cls, selections: Sequence[tuple[Segment, BoolArray]]) -> Segment:
        """Concatenate the documents that each mask selects. Nothing of the other documents remains."""
        first_segment, _ = selections[0]
        payload_bytes = []
        payload_lengths = []
        for segment, mask in selections:
            lengths = np.diff(segment.payload_offsets)
            payload_bytes.append(segment.payload_bytes[np.repeat(mask, lengths)])
            payload_lengths.append(lengths[mask])
        field_index = InvertedIndex.merge([(segment.field_index, mask) for segment, mask in selections])
        field_names = sorted({name for segment, _ in selections for name in segment.field_names})
        starts, ends = field_index.get_posting_ranges(hash_texts(field_names))
        return cls(
            keys=np.concatenate([segment.keys[mask] for segment, mask in selections]),
            kinds=np.concatenate([segment.kinds[mask] for segment, mask in selections]),
            payload_bytes=np.concatenate(payload_bytes),
            payload_offsets=compute_offsets(np.concatenate(payload_lengths)),
            view_names=first_segment.view_names,
            dense={
                view: VectorSegment.merge([(segment.dense[view], mask) for segment, mask in selections])
                for view in first_segment.dense
            },
            lexical={
                name: InvertedIndex.merge([(segment.lexical[name], mask) for segment, mask in selections])
                for name in first_segment.lexical
            },
            field_index=field_index,
            field_names=[field_names[index] for index in np.flatnonzero(ends > starts)],
        )

    @classmethod
    def from_arrays(cls, arrays: NamedArrays) -> Segment:
        """Restore a segment from the output of `to_arrays`, without copying."""
        return cls(
            keys=arrays["keys"],
            kinds=arrays["kinds"],
            payload_bytes=arrays["payload_bytes"],
            payload_offsets=arrays["payload_offsets"],
            view_names=json.loads(unpack_text(arrays["view_names"])),
            dense={
                view: VectorSegment.from_arrays(group)
                for view, group in group_by_key_prefix("dense", arrays).items()
            },
            lexical={
                name: InvertedIndex.from_arrays(group)
                for name, group in group_by_key_prefix("lexical", arrays).items()
            },
            field_index=InvertedIndex.from_arrays(group_by_key_prefix("fields", arrays)["index"]),
            field_names=json.loads(unpack_text(arrays["field_names"])),
        )

    def to_arrays(self) -> NamedArrays:
        """Return the segment as named arrays, for `save_arrays`."""
        arrays: NamedArrays = {
            "keys": self.keys,
            "kinds": self.kinds,
            "payload_bytes": self.payload_bytes,
            "payload_offsets": self.payload_offsets,
            "view_names": pack_text(json.dumps(self.view_names)),
            "field_names": pack_text(json.dumps(self.field_names)),
        }
        for view, vectors in self.dense.items():
            arrays |= add_key_prefix(f"dense.{view}", vectors.to_arrays())
        for name, inverted_index in self.lexical.items():
            arrays |= add_key_prefix(f"lexical.{name}", inverted_index.to_arrays())
        return arrays | add_key_prefix("fields.index", self.field_index.to_arrays())

    def __len__(self) -> int:
        return len(self.keys)

    def get_payload(self, document_index: int) -> str:
        """Return the payload of a document."""
        start, end = self.payload_offsets[document_index : document_index + 2]
        return unpack_text(self.payload_bytes[start:end])

    def match_field(self, name: str, values: Iterable[str]) -> BoolArray:
        """Return the mask of the documents whose field `name` has any of `values`."""
        return self.field_index.match_terms(hash_texts(_build_field_term(name, value) for value in values))


def compact_segments(
    segments: Sequence[Segment], keep_masks: Sequence[BoolArray] | None = None
) -> list[Segment]:
    """Merge the documents in `keep_masks` (by default all) into few segments, preserving their order.

    A large segment that loses no document is returned as it is.
    """
    keep_masks = keep_masks or [np.ones(len(segment), bool) for segment in segments]
    groups: list[list[tuple[Segment, BoolArray]]] = []
    group_size = 0
    for segment, keep_mask in zip(reversed(segments), reversed(keep_masks), strict=True):
        document_count = int(np.count_nonzero(keep_mask))
        if not document_count:
            continue
        is_large = document_count > max(SMALL_SEGMENT_DOCUMENTS, _MERGE_RATIO * group_size)
        if not groups or is_large or group_size + document_count > MAX_SEGMENT_DOCUMENTS:
            groups.insert(0, [])
            group_size = 0
        groups[0].insert(0, (segment, keep_mask))
        group_size += document_count
    return [_merge_if_changed(group) for group in groups]


def concatenate_keys(segments: Iterable[Segment]) -> HashArray:
    """Return the keys of all documents, in order."""
    return np.concatenate([np.zeros(0, np.uint64), *(segment.keys for segment in segments)])


def embed_views(
    document_views: Sequence[Mapping[str, Sequence[str]]], embed: EmbedFunction
) -> dict[str, VectorSegment]:
    """Embed each document's `IndexDocument.views` in one call, which batches the texts best."""
    views = list(document_views[0])
    vectors = embed([text for view in views for view_texts in document_views for text in view_texts[view]])
    vector_segments = {}
    for view in views:
        vector_counts = [len(view_texts[view]) for view_texts in document_views]
        view_vectors, vectors = np.split(vectors, [sum(vector_counts)])
        vector_segments[view] = VectorSegment.build(view_vectors, vector_counts)
    return vector_segments


def _merge_if_changed(selections: Sequence[tuple[Segment, BoolArray]]) -> Segment:
    segment, keep_mask = selections[0]
    return segment if len(selections) == 1 and keep_mask.all() else Segment.merge(selections)


def _list_field_terms(document: IndexDocument) -> list[str]:
    return [term for name, value in document.fields for term in (name, _build_field_term(name, value))]


def _build_field_term(name: str, value: str) -> str:
    return f"{name}\0{value}"
