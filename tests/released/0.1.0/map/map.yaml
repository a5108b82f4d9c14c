format: 1
screen: {size: [1280, 720], scale: 1}
entries:
  tree:
    sprite: tree.png
    landmark: [345, 110]
  rock:
    sprite: rock.png
  bag:
    grid: [980, 48, 288, 504]
    rows: 7
    cols: 4
    gutter: 8
    row_names: [1, 2, 3, 4, 5, 6, 7]
  log:
    sprite: log.png
    region: bag
  white:
    rgb: [[250, 250, 250], [255, 255, 255]]
    min_area: 30
  rød:
    hsv: [[345, 0.6, 0.5], [12, 1, 1]]
    min_area: 10
  chat:
    text:
    font: chat.font.json
    region: [4, 566, 960, 126]
  welcome:
    text: "Wel\\w+"
    colors: [[255, 255, 255], [255, 255, 0], [0, 255, 255]]
    regex: true
    min_confidence: 0.3
    region: [4, 566, 960, 126]
  corner:
    region: [1200, 690, 70, 20]
    edge: bottom-right
  beside:
    region: [80, 0, 20, 20]
    anchor: rock
frames:
  clearing:
    image: frames/clearing.png
    expect:
      tree: 9
      log: 0
fits:
  1920x1080:
    zoom: 1.5
