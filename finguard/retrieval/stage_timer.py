"""Measure the stages of a pipeline."""

import time
from collections.abc import Callable


class StageTimer:
    """Accumulates elapsed time in `stage_seconds`, by stage name. A stage that never runs has no entry."""

    def __init__(self) -> None:
        self.stage_seconds: dict[str, float] = {}

    def run[*Arguments, Result](
        self, stage: str, function: Callable[[*Arguments], Result], *arguments: *Arguments
    ) -> Result:
        """Return `function(*arguments)`, and add its duration to `stage`."""
        start_time = time.perf_counter()
        result = function(*arguments)
        self.stage_seconds[stage] = self.stage_seconds.get(stage, 0) + time.perf_counter() - start_time
        return result
