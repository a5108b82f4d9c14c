format: 1
screen: {size: [1280, 720], scale: 1}
entries:
  tree:
    sprite: tree.png
  rock:
    sprite: rock.png
  bank:
    sprite: bank.png
  ore:
    sprite: ore.png
  log:
    sprite: log.png
  dismiss:
    sprite: dismiss.png
  inventory:
    grid: [980, 48, 288, 504]
    rows: 7
    cols: 4
    gutter: 8
  chat:
    text:
    font: chat.font.json
    region: [4, 566, 960, 126]
  hover:
    text:
    font: chat.font.json
    region: [4, 4, 300, 32]
  banked:
    text:
    font: chat.font.json
    region: [992, 624, 264, 32]
frames:
  clearing:
    image: frames/clearing.png
    expect:
      tree: [[91, 480], [345, 112], [371, 468], [469, 476], [599, 238], [615, 468], [627, 340], [753, 238], [855, 342]]
      rock: [[116, 353], [358, 249], [490, 257], [744, 111]]
      bank: [[852, 111]]
      ore: []
      log: []
      dismiss: []
      chat:
        text: "00:00 Welcome to Grove."
      hover:
        text: ""
      banked:
        text: "Logs: 0"
  visit:
    image: frames/visit.png
    expect:
      tree: [[91, 480], [345, 112], [371, 468], [469, 476], [615, 468], [753, 238], [855, 342]]
      rock: [[116, 353], [744, 111]]
      bank: [[852, 111]]
      ore: [[1016, 82]]
      log: [[1015, 154], [1015, 226], [1015, 298], [1087, 82], [1087, 154], [1087, 226], [1159, 82], [1159, 154], [1159, 226], [1231, 82], [1231, 154], [1231, 226]]
      dismiss: [[484, 324]]
      chat:
        text: "04:46 You get some logs.\n04:48 You swing your axe at the tree...\n04:48 You get some logs.\n04:50 You swing your axe at the tree...\n04:50 You get some logs."
      hover:
        text: ""
      banked:
        text: "Logs: 15"
