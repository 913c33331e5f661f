"""AdamW on NumPy arrays."""

import math

import numpy as np

from finguard.common.arrays import NamedArrays

_FIRST_MOMENT_DECAY = 0.9
_SECOND_MOMENT_DECAY = 0.999
_EPSILON = 1e-8
_WEIGHT_DECAY = 0.05
_MAX_GRADIENT_NORM = 1.0
_AVERAGING_WINDOW_FRACTION = 0.1  # Of all steps.


class AdamW:
    """Updates `parameters` in place, with gradient clipping and a cosine schedule over `step_count` steps.

    Attributes:
        averaged_parameters: The exponential moving average of the parameters.
    """

    def __init__(self, parameters: NamedArrays, *, learning_rate: float, step_count: int) -> None:
        self._parameters = parameters
        self._initial_learning_rate = learning_rate
        self._step_count = step_count
        self._step = 0
        # These omit the factors (1 - decay), which `apply_gradients` folds into scalars.
        self._first_moments = {name: np.zeros_like(array) for name, array in parameters.items()}
        self._second_moments = {name: np.zeros_like(array) for name, array in parameters.items()}
        self.averaged_parameters = {name: array.copy() for name, array in parameters.items()}

    def apply_gradients(self, gradients: NamedArrays) -> None:
        """Take one step. `gradients` is overwritten, because temporary arrays would double the time."""
        schedule = (1 + math.cos(math.pi * self._step / self._step_count)) / 2
        learning_rate = self._initial_learning_rate * schedule
        self._step += 1
        first_correction = (1 - _FIRST_MOMENT_DECAY) / (1 - _FIRST_MOMENT_DECAY**self._step)
        second_correction = math.sqrt((1 - _SECOND_MOMENT_DECAY) / (1 - _SECOND_MOMENT_DECAY**self._step))
        norm = math.sqrt(sum(float(np.vdot(gradient, gradient)) for gradient in gradients.values()))

        for name, parameter in self._parameters.items():
            buffer = gradients[name]
            first_moment = self._first_moments[name]
            second_moment = self._second_moments[name]
            if norm > _MAX_GRADIENT_NORM:
                buffer *= _MAX_GRADIENT_NORM / norm
            first_moment *= _FIRST_MOMENT_DECAY
            first_moment += buffer
            second_moment *= _SECOND_MOMENT_DECAY
            second_moment += np.square(buffer, out=buffer)

            np.sqrt(second_moment, out=buffer)
            buffer += _EPSILON / second_correction
            np.divide(first_moment, buffer, out=buffer)
            buffer *= learning_rate * first_correction / second_correction
            parameter *= 1 - learning_rate * _WEIGHT_DECAY
            parameter -= buffer

            np.subtract(parameter, self.averaged_parameters[name], out=buffer)
            buffer *= 1 / (_AVERAGING_WINDOW_FRACTION * self._step_count)
            self.averaged_parameters[name] += buffer
