"""Task-independent utilities: arrays, files, child processes, caches and progress bars."""
