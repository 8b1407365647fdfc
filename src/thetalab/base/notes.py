"""Notes that count rows. Those of a table's chunks add up to what the whole table would have given."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, Self

from thetalab.base.messages import log
from thetalab.base.wording import counted

_MOST_VALUES = 10_000

_gathered: ContextVar["Notes | None"] = ContextVar("gathered", default=None)


class Note(str):
    """The sentence `say(total)`, which is empty while there is nothing to say."""

    topic: tuple[Any, ...]
    """Notes on one topic add up, and topics are told in their sorted order."""
    say: Callable[[Any], str]
    """It travels between processes, so it is no closure."""
    total: Any
    """A count, or anything else that adds up."""

    def __new__(cls, topic: tuple[Any, ...], say: Callable[[Any], str], total: Any) -> Self:
        note = super().__new__(cls, say(total))
        note.topic, note.say, note.total = topic, say, total
        return note

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return str, (str(self),)


def counting(topic: tuple[Any, ...], before: str, count: int, noun: str, after: str) -> Note:
    """A sentence around a count. The words are those of the first chunk, so they may name a first row."""
    return Note(topic, partial(_around_count, before, noun, after), int(count))


def _around_count(before: str, noun: str, after: str, count: int) -> str:
    return f"{before}{counted(count, noun)}{after}"


@dataclass(frozen=True)
class ValueCounts:
    """How many rows hold each value. Only the values that came first are kept, so that it stays small."""

    rows: int
    counts: dict[Any, int]

    @classmethod
    def of(cls, counts: Mapping[Any, int]) -> Self:
        """`counts` is in the order that the values first came."""
        return cls(sum(counts.values()), dict(islice(counts.items(), _MOST_VALUES)))

    def __add__(self, later: "ValueCounts") -> "ValueCounts":
        counts = Counter(self.counts)
        counts.update(later.counts)
        return ValueCounts(self.rows + later.rows, self.of(counts).counts)

    def commonest(self, most: int) -> list[tuple[Any, int]]:
        return sorted(self.counts.items(), key=lambda pair: (-pair[1], pair[0]))[:most]

    def beyond(self, shown: int) -> str:
        """How many more values there are, in words. It is empty if there are none."""
        more, are_all = len(self.counts) - shown, self.rows == sum(self.counts.values())
        return f"{'' if are_all else 'over '}{more:,} more" if more > 0 else ""


class Notes:
    """The sum of the chunks' notes, which are added in the table's order. A plain sentence is said once."""

    def __init__(self, notes: Iterable[str] = ()) -> None:
        self._plain: dict[str, None] = {}
        self._by_topic: dict[tuple[Any, ...], tuple[Callable[[Any], str], Any]] = {}
        self.add(notes)

    def add(self, notes: "Iterable[str] | Notes") -> None:
        if isinstance(notes, Notes):
            self._plain |= notes._plain
            for topic, (say, total) in notes._by_topic.items():
                self._count(topic, say, total)
            return
        for note in notes:
            if isinstance(note, Note):
                self._count(note.topic, note.say, note.total)
            else:
                self._plain[note] = None

    def sentences(self) -> list[str]:
        sums = (self._by_topic[topic] for topic in sorted(self._by_topic))
        return list(filter(None, [*self._plain, *(say(total) for say, total in sums)]))

    def _count(self, topic: tuple[Any, ...], say: Callable[[Any], str], total: Any) -> None:
        if earlier := self._by_topic.get(topic):
            say, total = earlier[0], earlier[1] + total
        self._by_topic[topic] = say, total


def tell(note: str) -> None:
    """Log the note, unless it is about a chunk whose notes are being gathered."""
    if (gathered := _gathered.get()) is not None:
        gathered.add([note])
    elif note:
        log.warning(note)


@contextmanager
def gathering() -> Iterator[Notes]:
    """Yield the notes that take whatever this thread tells meanwhile."""
    token = _gathered.set(notes := Notes())
    try:
        yield notes
    finally:
        _gathered.reset(token)
