"""What a fitted model is asked."""

from dataclasses import dataclass

import numpy as np

from infocut.data import Bools, Ints


@dataclass(frozen=True, eq=False)
class Question:
    """I(A; B | C) for several ways to part the `asked` features into A and B. C is `given`, and the rest is summed out.

    Each row of `inner` marks one A.
    """

    inner: Bools
    asked: Bools
    given: Bools

    @classmethod
    def across(cls, masks: Bools) -> "Question":
        """Each mask against all other features."""
        return cls(masks, np.ones(masks.shape[1], bool), np.zeros(masks.shape[1], bool))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Question) and all(map(np.array_equal, vars(self).values(), vars(other).values()))

    def __getitem__(self, members: Ints) -> "Question":
        return Question(self.inner[members], self.asked, self.given)

    @property
    def outer(self) -> Bools:
        return self.asked & ~self.inner

    def terms(self) -> tuple[Bools, Bools]:
        """The regions and conditions of ln p(A | B, C), ln p(A | C), ln p(B | A, C) and ln p(B | C), in four blocks."""
        inner = self.inner
        outer = self.outer
        nothing = np.zeros_like(inner)
        return np.vstack([inner, inner, outer, outer]), np.vstack([outer, nothing, inner, nothing]) | self.given
