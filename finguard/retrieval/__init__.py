"""The task-independent retrieval engine: BM25, dense search, score fusion, MMR and reranking."""
