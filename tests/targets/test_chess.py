"""The bot sees pixels only. chess.js and chessground give the verdict."""

import chess
import pytest

import opnb
from notebooks.bots import chessground, lichess
from tests.support.waiting import eventually

# Both sides capture, take en passant, castle and promote, and there is a check.
EVENTFUL = (
    "e4 d5 exd5 c5 dxc6 Nf6 cxb7 e6 Bb5+ Bd7 bxa8=Q Be7 Nf3 O-O O-O a5 d3 a4 b4 axb3 h3 bxa2 h4 axb1=Q Rxb1"
)
SIDES, SIZES = ["white", "black"], [320, 480, 640]


@pytest.fixture(scope="module")
def screen():
    with opnb.Browser(size=(720, 760)) as browser:
        yield browser


def sit_down(screen, side, size, **options):
    screen.goto(chessground.url(side, size, **options))
    eventually(lambda: screen.evaluate("window.game?.turn()") == side[0])
    game = lichess.learn(screen.frame(), near=(200, 220))
    assert game["board"].box == (40, 60, size, size)
    assert game["board"].flipped == (side == "black")
    # A coordinate or a highlight beside a piece must not bring its square into the sprite.
    assert max(game[label].mask().mean() for label in lichess.PIECES) < 0.5
    return lichess.Player(opnb.Controller(screen, game), seed=options.get("seed", 0))


def judge(screen, player):
    """Every reading is a placement that the board held, and the page has the moves that the bot meant."""
    meant = [move.uci() for move in player.position.move_stack]
    eventually(lambda: screen.evaluate("game.history().length") >= len(meant))
    assert screen.evaluate("game.history({verbose: true}).map(move => move.lan)")[: len(meant)] == meant
    assert len(player.seen) >= len(meant) // 2
    assert set(player.seen) <= set(screen.evaluate("shown"))


@pytest.mark.parametrize(("side", "size"), [("white", 320), ("black", 480), ("white", 640)])
def test_captures_castling_and_promotion(screen, side, size):
    player = sit_down(screen, side, size, opening=EVENTFUL)
    position = player.play(EVENTFUL, plies=25 if side == "black" else 24)
    judge(screen, player)
    assert screen.evaluate("game.history()")[:24] == EVENTFUL.split()[:24]

    game, frame, last = player.bot.map, screen.frame(), position.peek()
    tinted = game.grid("board", frame).read(frame, lambda cell: bool(game["last_move"].find(cell)))
    squares = {file + rank for (rank, file), lit in tinted.stack().items() if lit}
    assert squares == {chess.square_name(last.from_square), chess.square_name(last.to_square)}


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize("seed", range(10) if metafunc.config.getoption("--full") else [3])


def test_a_whole_game(screen, seed):
    player = sit_down(screen, SIDES[seed % 2], SIZES[seed % 3], seed=seed)
    position = player.play()
    judge(screen, player)
    assert screen.evaluate("game.isGameOver()")
    assert screen.evaluate("game.isCheckmate()") == position.is_checkmate()
    print(f"{position.result()} after {position.ply()} half-moves and {len(player.seen)} readings")
