# RuneScape Classic's 512x346 client. Checked on recorded frames only; see docs/targets.md.
format: 1
screen: {size: [512, 346], scale: 1}
entries:
  # Below the tab icons, which open a panel as soon as the pointer is on one.
  world: [0, 36, 512, 294]
  player: [240, 90, 32, 76]
  minimap: [353, 36, 156, 152]
  tabs:
    grid: [311, 3, 198, 32]
    rows: 1
    cols: 6
    col_names: [options, friends, magic, stats, map, inventory]
    names: "{col}_tab"
  inventory:
    grid: [264, 36, 245, 204]
    rows: 6
    cols: 5
  # Trunks. Copper rocks and signposts are brown too, so check the hover line before a click.
  tree:
    hsv: [[14, 0.8, 0.14], [30, 1, 0.75]]
    min_area: 150
    max_area: 2500
    region: world
  hover:
    text:
    region: [3, 3, 307, 15]
    colors:
      - [255, 255, 255]  # the action
      - [0, 255, 255]    # scenery
      - [255, 144, 64]   # items
      - [255, 255, 0]    # creatures, and a foe of your level
      - [192, 255, 0]    # ever weaker foes
      - [128, 255, 0]
      - [64, 255, 0]
      - [0, 255, 0]
      - [255, 176, 0]    # ever stronger foes
      - [255, 112, 0]
      - [255, 48, 0]
      - [255, 0, 0]
  # All five lines: the game's messages, speech and private messages.
  chat:
    text:
    region: [3, 258, 506, 61]
    colors: [[255, 255, 255], [255, 255, 0], [0, 255, 255]]
  # The game's own lines alone, so that another player cannot set a macro off by typing one.
  messages:
    text:
    region: [3, 258, 506, 61]
    colors: [[255, 255, 255]]
  dialogue:
    text:
    region: [3, 1, 307, 63]
    colors: [[0, 255, 255]]
