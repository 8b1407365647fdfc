"""Growing extremely randomized trees (Geurts, Ernst and Wehenkel, 2006), several at once.

Each node draws some columns, draws a threshold in each between its rows' least and greatest value, and takes
the split that lowers the squared error most. The rows of all open nodes lie side by side, node after node.
"""

from dataclasses import dataclass

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.models.trees.walking import Nodes

# A node whose drawn columns split nothing off draws again, this many times in all.
_DRAWS = 3
_MOST_MIXTURES = 3
# A node takes one of this many sets of columns, which is quicker than drawing its own.
_HANDS = 256


@dataclass(frozen=True)
class RandomTrees:
    codes: Ints
    """(n, m), each below `thresholds`."""
    thresholds: int
    Y: Floats
    """(k, m)."""
    weights: Floats
    chances: Floats
    """Each column's chance to be drawn."""
    candidates: int
    min_rows: int
    ridge: float
    rng: np.random.Generator

    def grow(self, trees: int, rows: Ints) -> tuple[Nodes, Floats]:
        """Trees on these rows, and each node's value: (λ · its parent's + Σ y) / (λ + its rows)."""
        size = trees * 2 * max(len(rows) // self.min_rows, 1)
        questions, left = np.zeros(size, int), np.arange(size)
        values = np.empty((len(self.Y), size), np.float32)
        values[:, :trees] = np.average(self.Y[:, rows], 1, self.weights[rows])[:, None]
        weighted = np.vstack([self.Y * self.weights, self.weights])
        targets = self._split_targets()
        waits = self.rng.exponential(size=(_HANDS, len(self.chances))) / self.chances
        hands = np.argpartition(waits, self.candidates - 1)[:, : self.candidates].T.copy()
        nodes, counts, draws = np.arange(trees), np.full(trees, len(rows)), np.zeros(trees, int)
        rows, made = np.tile(rows, trees), trees
        while len(nodes):
            starts = np.cumsum(counts) - counts
            own = targets.take(rows, axis=1)
            is_mixed = (np.maximum.reduceat(own, starts, 1) > np.minimum.reduceat(own, starts, 1)).any(axis=0)
            if not (is_open := is_mixed & (counts >= 2 * self.min_rows) & (draws < _DRAWS)).all():
                kept = np.flatnonzero(is_open.repeat(counts))
                rows, nodes, counts, draws = rows.take(kept), nodes[is_open], counts[is_open], draws[is_open]
                if not len(nodes):
                    break
                starts, own = np.cumsum(counts) - counts, own.take(kept, axis=1)
            asked, splits, yes = self._best_of_random_splits(hands, rows, own, starts, counts)
            parents = nodes[splits]
            questions[parents], left[parents] = asked[splits], made + 2 * np.arange(len(parents))
            made += 2 * len(parents)

            # First come the left children and the nodes that draw again, then the right children.
            right_counts = np.add.reduceat(yes, starts, dtype=np.intp)
            rows = np.concatenate([rows.compress(~yes), rows.compress(yes)])
            counts = np.concatenate([counts - right_counts, right_counts[splits]])
            above, is_child = np.concatenate([nodes, parents]), np.concatenate([splits, splits[splits]])
            nodes = np.concatenate([left[nodes], left[parents] + 1])
            draws = np.concatenate([(draws + 1) * ~splits, np.zeros_like(parents)])
            sums = np.add.reduceat(weighted.take(rows, axis=1), np.cumsum(counts) - counts, 1)[:, is_child]
            drawn_to = self.ridge * values[:, above[is_child]]
            values[:, nodes[is_child]] = (drawn_to + sums[:-1]) / (self.ridge + sums[-1])
        return Nodes(np.arange(trees), questions[:made], left[:made]), values[:, :made].T

    def _split_targets(self) -> Floats:
        """A few random mixtures of many outputs rank the splits nearly as well."""
        if len(self.Y) <= _MOST_MIXTURES:
            return self.Y
        mixed: Floats = self.rng.standard_normal((_MOST_MIXTURES, len(self.Y)), np.float32) @ self.Y
        return mixed

    def _best_of_random_splits(
        self, hands: Ints, rows: Ints, Y: Floats, starts: Ints, counts: Ints
    ) -> tuple[Ints, Ints, Ints]:
        """Each node's question and whether it splits, and each row's answer."""
        nodes, shape = np.arange(len(counts)), (self.candidates, len(counts))
        columns = hands.take(self.rng.integers(0, _HANDS, len(counts)), axis=1)
        places = (columns * self.codes.shape[1]).repeat(counts, axis=1)
        places += rows
        codes = self.codes.take(places)
        low, high = np.minimum.reduceat(codes, starts, 1), np.maximum.reduceat(codes, starts, 1)
        thresholds = low + (self.rng.random(shape, np.float32) * (high - low)).astype(low.dtype)
        yes = codes > thresholds.repeat(counts, axis=1)

        weights, ones = self.weights.take(rows), yes.astype(np.float32)
        sizes = np.add.reduceat(ones, starts, 1)
        ones *= weights
        total, right = np.add.reduceat(weights, starts), np.add.reduceat(ones, starts, 1)
        # With targets centred in each node, a split's gain is (Σ y on one side)² over both sides' weights.
        centred = Y - (np.add.reduceat(Y * weights, starts, 1) / total).repeat(counts, axis=1)
        gains = sum(np.square(np.add.reduceat(ones * each, starts, 1)) for each in centred)
        gains = gains / np.maximum(right * (total - right), 1e-20)
        gains[(sizes < self.min_rows) | (sizes > counts - self.min_rows)] = -1
        best = gains.argmax(axis=0)
        splits = gains[best, nodes] >= 0
        answers = yes.take((best * len(rows)).repeat(counts) + np.arange(len(rows))) & splits.repeat(counts)
        return columns[best, nodes] * self.thresholds + thresholds[best, nodes], splits, answers
