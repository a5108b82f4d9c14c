# Lichess's board component, chessground, in its brown theme. The pieces are not ours to ship:
# notebooks/bots/lichess.py finds the board on your screen, and cuts them from the starting position.
format: 1
screen: {size: [720, 760], scale: 1}
entries:
  board:
    grid: [40, 60, 480, 480]
    rows: 8
    cols: 8
  last_move:
    hsv: [[52, 0.42, 0.6], [72, 0.72, 0.86]]
    min_area: 100
    region: board
