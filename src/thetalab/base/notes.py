"""Notes that count rows. Those of a table's chunks add up to what the whole table would have given."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Self

from thetalab.base.messages import log

if TYPE_CHECKING:
    import pandas as pd

# A note knows only the values that came first, so that it stays small however long the table is.
MOST_VALUES = 10_000

_gathered: ContextVar[list[str] | None] = ContextVar("gathered", default=None)


class Note(str):
    """The sentence `say(total)`, or `say(total, values)`. It is empty while there is nothing to say."""

    topic: tuple[Any, ...]
    """Notes on one topic add up, and topics are told in their sorted order."""
    say: Callable[..., str]
    total: Any
    """A count, or an array of sums."""
    values: "pd.Series[int] | None"
    """How many rows hold each value, in the order that the values first came."""

    def __new__(
        cls,
        topic: tuple[Any, ...],
        say: Callable[..., str],
        total: Any,
        values: "pd.Series[int] | None" = None,
    ) -> Self:
        note = super().__new__(cls, say(total) if values is None else say(total, values.iloc[:MOST_VALUES]))
        note.topic, note.say, note.total, note.values = topic, say, total, values
        return note

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return str, (str(self),)

    def followed_by(self, later: "Note") -> "Note":
        values = self.values
        if values is not None and later.values is not None:
            import pandas as pd

            values = pd.concat([values, later.values]).groupby(level=0, sort=False).sum().iloc[:MOST_VALUES]
        return Note(self.topic, self.say, self.total + later.total, values)


class Notes:
    """The sum of the chunks' notes, which are added in the table's order. A plain sentence is said once."""

    def __init__(self) -> None:
        self._plain: dict[str, None] = {}
        self._by_topic: dict[tuple[Any, ...], Note] = {}

    def add(self, notes: Iterable[str]) -> None:
        for note in notes:
            if not isinstance(note, Note):
                self._plain[note] = None
            elif note.topic in self._by_topic:
                self._by_topic[note.topic] = self._by_topic[note.topic].followed_by(note)
            else:
                self._by_topic[note.topic] = note

    def __iter__(self) -> Iterator[str]:
        return filter(None, [*self._plain, *(self._by_topic[topic] for topic in sorted(self._by_topic))])


def tell(note: str) -> None:
    """Log the note, unless it is about a chunk whose notes are being gathered."""
    if (gathered := _gathered.get()) is not None:
        gathered.append(note)
    elif note:
        log.warning(note)


@contextmanager
def gathering() -> Iterator[list[str]]:
    """Yield the list that takes whatever this thread tells meanwhile."""
    notes: list[str] = []
    token = _gathered.set(notes)
    try:
        yield notes
    finally:
        _gathered.reset(token)
