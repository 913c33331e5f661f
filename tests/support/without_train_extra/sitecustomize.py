"""With this directory on PYTHONPATH, Python behaves as if the train extra were not installed."""

import sys

HIDDEN_MODULES = ("accelerate", "datasets", "sentence_transformers", "torch", "transformers")


class FilteredFinder:
    """An import finder that omits `HIDDEN_MODULES`. SciPy fails on `sys.modules["torch"] = None`."""

    def __init__(self, finder):
        self.finder = finder

    def __getattr__(self, name):
        return getattr(self.finder, name)

    def find_spec(self, name, path=None, target=None):
        return None if name in HIDDEN_MODULES else self.finder.find_spec(name, path, target)


sys.meta_path[:] = map(FilteredFinder, sys.meta_path)
