"""The base of settings and of whatever is saved as JSON."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from groundling.errors import GroundlingError, first_problem


class Record(BaseModel):
    """Frozen and finite, with no unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def updated(self, **changes: Any) -> Self:
        """A changed copy. Unlike `model_copy` it validates, so what is saved can be loaded."""
        try:
            return self.model_validate(dict(self) | changes)
        except ValidationError as error:
            raise GroundlingError(first_problem(error)) from error
