"""Plays FreeCell in AisleRiot from its pixels. A card's name is its rank and suit, such as "TH"."""

import heapq
from itertools import count
from typing import NamedTuple

import opnb
from opnb.macro import visible

RANKS, SUITS = "A23456789TJQK", "CSDH"
_ROW_ABOVE = 141
"""From the first card of a column up to the cells and the foundations."""


def learn(frame, strips):
    """A map of the 52 cards, from one deal. `strips` pairs each name with a box on the top of that card."""
    cards = opnb.Map()
    for name, box in strips:
        cards[name] = opnb.Sprite.cut(frame, box)
    return cards


def read(cards, frame):
    """The matches in each column of a fresh deal, from the top of the screen down."""
    seen = sorted(cards.see(frame).matches, key=lambda match: match.box.x)
    columns = []
    for match in seen:
        if not columns or match.box.x > columns[-1][0].box.right:
            columns.append([])
        columns[-1].append(match)
    return [sorted(column, key=lambda match: match.box.y) for column in columns]


def rank(card):
    return RANKS.index(card[0]) + 1


def is_red(card):
    return card[1] in "DH"


class Position(NamedTuple):
    piles: tuple
    """Eight columns and then four cells, each a tuple of cards."""
    home: tuple = (0, 0, 0, 0)
    """The highest rank on each suit's foundation."""

    def moves(self):
        """Pairs of piles. The second is None for a foundation."""
        empty = [next((n for n in part if not self.piles[n]), -1) for part in (range(8), range(8, 12))]
        for start, pile in enumerate(self.piles):
            if not pile:
                continue
            card = pile[-1]
            if self._is_next(card):
                yield start, None
            for end, other in enumerate(self.piles[:8]):
                if other and rank(other[-1]) == rank(card) + 1 and is_red(other[-1]) != is_red(card):
                    yield start, end
            yield from ((start, end) for end in empty if end >= 0 and min(start, end) < 8)

    def after(self, start, end):
        """With that move made, and those that AisleRiot then makes by itself."""
        piles, home = list(self.piles), list(self.home)
        card, piles[start] = piles[start][-1], piles[start][:-1]
        if end is None:
            home[SUITS.index(card[1])] += 1
        else:
            piles[end] += (card,)
        moved = Position(tuple(piles), tuple(home))
        low = next((n for n, pile in enumerate(piles) if pile and moved._goes_by_itself(pile[-1])), None)
        return moved if low is None else moved.after(low, None)

    def disorder(self):
        buried = sum(
            rank(a) < rank(b) for pile in self.piles for n, b in enumerate(pile) for a in pile[:n][-3:]
        )
        return 2 * (52 - sum(self.home)) + buried + sum(map(bool, self.piles[8:]))

    def _is_next(self, card):
        return self.home[SUITS.index(card[1])] == rank(card) - 1

    def _goes_by_itself(self, card):
        black, red = min(self.home[:2]), min(self.home[2:])
        own, other = (red, black) if is_red(card) else (black, red)
        return self._is_next(card) and rank(card) <= min(other + 2, own + 3)


def solve(position):
    """A list of winning moves, by best-first search."""
    order, seen = count(), set()
    queue = [(0, 0, position, ())]
    while queue:
        *_, position, moves = heapq.heappop(queue)
        if sum(position.home) == 52:
            return moves
        for move in position.moves():
            following = position.after(*move)
            if (key := (frozenset(following.piles[:8]), frozenset(following.piles[8:]))) not in seen:
                seen.add(key)
                cost = following.disorder() + 0.4 * len(moves)
                heapq.heappush(queue, (cost, next(order), following, (*moves, move)))
    raise ValueError("This deal cannot be won.")


def play(bot):
    """Read the deal, and drag the cards home. Each move is checked on the screen."""
    columns = read(bot.map, bot.surface.frame())
    slots = [column[0].box for column in columns]
    slots += [box.shift(0, -_ROW_ABOVE) for box in slots]
    foundations = slots[12].union(slots[15]).pad(20)
    position = Position((*(tuple(match.label for match in column) for column in columns), *[()] * 4))
    for start, end in solve(position):
        card, before, position = position.piles[start][-1], position, position.after(start, end)
        if end is None:
            target = RANKS[rank(card) - 2] + card[1] if rank(card) > 1 else slots[12].center
        else:
            target = before.piles[end][-1] if before.piles[end] else slots[end].center
        bot.drag(card, target, duration=0.05)
        if end is not None and card in position.piles[end]:
            place = slots[end].pad(20)
            bot.wait(visible(card, place._replace(h=bot.surface.size[1] - place.y) if end < 8 else place))
        for suit, old, new in zip(SUITS, before.home, position.home, strict=True):
            if new > old:
                bot.wait(visible(RANKS[new - 1] + suit, foundations))
