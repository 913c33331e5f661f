"""The category model: label statistics, features and the candidate ranker."""
