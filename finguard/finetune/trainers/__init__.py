"""Training code that imports torch. Only child processes import this package."""
