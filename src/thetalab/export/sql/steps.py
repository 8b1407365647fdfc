"""Terms in the order in which a query can work them out: a step's columns use those of the step before."""

from collections import Counter
from collections.abc import Sequence

from sqlglot import exp

from thetalab.export.sql import syntax
from thetalab.export.sql.terms import Term, Value


class Steps:
    """A term gets a column if it is a result or is needed twice. Others are written where they are used."""

    def __init__(self, results: Sequence[Term]) -> None:
        self._results, self._uses, self._ordered = results, Counter([*results, *results]), list[Term]()
        self._seen: set[Term] = set()
        for each in results:
            self._visit(each)
        self.branches = sum(term.branches for term in self._ordered if not term.is_brief)
        self._arrange(len(self._ordered))

    def narrow_to(self, columns: int) -> int:
        """Work out ever fewer terms at a time, in more steps, and give the width that was reached."""
        at_once = len(self.names)
        while self._widest() > columns and (at_once := at_once // 2) > columns // 8:
            self._arrange(at_once)
        return self._widest()

    def _arrange(self, at_once: int) -> None:
        self._step: dict[Term, int] = {}
        first = last = count = 0
        for term in self._ordered:
            inputs = (self._step[each] + self._is_named(each) for each in _inputs(term))
            self._step[term] = max([first, *inputs])
            if self._is_named(term):
                last, count = max(last, self._step[term]), count + 1
                first = first if count % at_once else last
        named = sorted(filter(self._is_named, self._ordered), key=self._step.__getitem__)
        self.names = {term: f"_tl_{number}" for number, term in enumerate(named, start=1)}
        self.count = 1 + max(self._step[term] for term in named)
        self._last_use = dict.fromkeys(self._results, self.count)
        for term in reversed(self._ordered):
            written_in = self._step[term] if self._is_named(term) else self._last_use[term]
            for each in _inputs(term):
                self._last_use[each] = max(self._last_use.get(each, 0), written_in)

    def _visit(self, term: Term) -> None:
        if term in self._seen:
            return
        self._seen.add(term)
        for each in _inputs(term):
            self._uses[each] += 1
            self._visit(each)
        self._ordered.append(term)

    def _is_named(self, term: Term) -> bool:
        return self._uses[term] > 1 and not term.is_brief

    def refer(self, value: Value) -> exp.Expr:
        if not isinstance(value, Term):
            return syntax.literal(value)
        return exp.Var(this=self.names[value]) if value in self.names else value.write(self.refer)

    def new_columns(self, step: int) -> list[exp.Expr]:
        return [
            exp.Alias(this=term.write(self.refer), alias=exp.to_identifier(name))
            for term, name in self.names.items()
            if self._step[term] == step
        ]

    def kept_columns(self, step: int) -> list[str]:
        """Those of earlier steps that later ones need."""
        return [name for term, name in self.names.items() if self._step[term] < step < self._last_use[term]]

    def _widest(self) -> int:
        new = Counter(self._step[term] for term in self.names)
        return max(new[step] + len(self.kept_columns(step)) for step in range(self.count))


def _inputs(term: Term) -> list[Term]:
    return [each for each in term.inputs if isinstance(each, Term)]
