"""Plays chess on Lichess's board from its pixels. python-chess knows the rules."""

import random

import chess

import opnb
from opnb.macro import changed, click

WORTH = {None: 0, chess.PAWN: 1, chess.KNIGHT: 3, chess.BISHOP: 3, chess.ROOK: 5, chess.QUEEN: 9}
# A map's labels name files, and some disks cannot tell "K" from "k".
PIECES = {
    f"{chess.COLOR_NAMES[color]}_{chess.piece_name(kind)}": chess.Piece(kind, color)
    for color in chess.COLORS
    for kind in chess.PIECE_TYPES
}


def learn(frame, near):
    """The lichess map with the board under `near` and its twelve pieces, from before your first move."""
    board = opnb.Grid.detect(frame, near=near)
    light = board.read(frame, lambda cell: cell.pixels.mean())
    if light.loc["8"].sum() > light.loc["1"].sum():
        board = board.flip()

    game = opnb.Map()
    game.set("board", board, frame=frame)
    game["last_move"] = opnb.Map.load("lichess")["last_move"]
    start = chess.Board()
    for label, piece in PIECES.items():
        homes = [board.cell(chess.square_name(home)) for home in start.pieces(piece.piece_type, piece.color)]
        # White may have moved already, and an empty square is the plainest.
        home = max(homes, key=lambda box: frame.crop(box).pixels.std(axis=(0, 1)).sum())
        game.set(label, opnb.Sprite.cut(frame, home), region="board")
    return game


def read(game, frame):
    """The pieces on the screen."""
    table = game.grid("board", frame).read(frame, game)
    seen = chess.BaseBoard.empty()
    for (rank, file), label in table.stack().items():
        seen.set_piece_at(chess.parse_square(file + rank), PIECES.get(label))
    return seen


class Player:
    """One game, from the side at the bottom of the screen. `seen` keeps every reading of the board."""

    def __init__(self, bot, seed=0):
        self.bot = bot
        self.color = chess.BLACK if bot.map["board"].flipped else chess.WHITE
        self.position = chess.Board()
        self.seen = []
        self._random = random.Random(seed)

    @property
    def over(self):
        """Draws that could be claimed end the game, as they do on the page."""
        position = self.position
        return position.is_game_over() or position.is_repetition() or position.is_fifty_moves()

    def play(self, opening="", plies=1000):
        """Play to the end, or until the game has `plies` half-moves. `opening` has both sides' moves."""
        book = opening.split()
        while not self.over and (ply := self.position.ply()) < plies:
            if self.position.turn != self.color:
                self.position.push(self.await_reply())
            else:
                self.move(self.position.parse_san(book[ply]) if ply < len(book) else self.choose())
        return self.position

    def move(self, move):
        start, end = chess.square_name(move.from_square), chess.square_name(move.to_square)
        # A king in check keeps its red square when it is selected, so only the rest of the board shows that.
        selected = changed("board") if self.position.is_check() else changed()
        self.bot.run(opnb.Macro(click(start, verify=selected), click(end, verify=changed()), name=move.uci()))
        self.position.push(move)

    def await_reply(self, timeout=20):
        """The legal move that leads to what the screen shows."""
        replies = {self._after(move).board_fen(): move for move in self.position.legal_moves}
        screen = self.bot.surface
        frame = screen.frame()
        while True:
            self.seen.append(read(self.bot.map, frame).board_fen())
            if self.seen[-1] in replies:
                return replies[self.seen[-1]]
            if frame is (frame := screen.next_frame(frame, timeout)):
                raise TimeoutError(f"No move from {self.position.fen()} leads to {self.seen[-1]}.")

    def choose(self):
        """A greedy move. The page promotes to a queen without asking."""
        moves = [move for move in self.position.legal_moves if move.promotion in (None, chess.QUEEN)]
        return max(moves, key=lambda move: self._merit(move) + self._random.random())

    def _merit(self, move):
        before, after = self.position, self._after(move)
        if after.is_game_over():
            return 100 if after.is_checkmate() else -100
        moved = after.piece_type_at(move.to_square)
        risk = WORTH.get(moved, 0) * after.is_attacked_by(after.turn, move.to_square)
        gain = WORTH[before.piece_type_at(move.to_square)] + WORTH[move.promotion] - risk
        return (
            gain + 2 * before.is_castling(move) + (moved == chess.PAWN) / 4 - after.legal_moves.count() / 10
        )

    def _after(self, move):
        after = self.position.copy(stack=False)
        after.push(move)
        return after
