import urllib.error
import urllib.request

import pytest

import opnb
from tests.support.grove import ready, state, use
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def screen():
    with opnb.Browser() as browser:
        yield browser


def test_a_seed_gives_one_world_and_another_seed_another(screen):
    frames = []
    for seed in (3, 4, 3):
        screen.goto(opnb.demo_url(seed=seed, speed=0))
        frames.append(screen.frame())
    assert frames[0].same_pixels(frames[2])
    assert not frames[0].same_pixels(frames[1])


def test_gathering_fills_the_inventory_and_the_bank_empties_it(screen):
    screen.goto(opnb.demo_url(speed=100))
    use(screen, "rock")
    for _ in range(28):
        use(screen, "tree")
    full = state(screen)
    assert (full["logs"], full["ore"], full["chat"][-1]) == (27, 1, "Your inventory is full.")
    use(screen, "bank")
    assert state(screen)["bank"] == {"log": 27, "ore": 1}
    assert state(screen)["inventory"] == [None] * 28


@pytest.mark.parametrize("seed", [3, 21])
def test_the_chicken_wanders_but_never_in_front_of_the_scenery(screen, seed):
    screen.goto(opnb.demo_url(seed=seed, speed=100))
    places = set()

    def wandered():
        game = state(screen)
        places.add(chicken := opnb.Box.of(game["chicken"]))
        assert not any(chicken.clip(opnb.Box.of(thing["box"])) for thing in game["things"])
        return len(places) > 20

    eventually(wandered)


def test_the_shipped_map_sees_what_the_game_has_on_other_seeds(screen, full):
    grove = opnb.Map.load("grove")
    assert grove.check()
    for seed in range(100, 140 if full else 104):
        screen.goto(opnb.demo_url(seed=seed, speed=0))
        frame = screen.frame()
        for kind in ("tree", "rock", "bank"):
            matches, truth = grove.find(kind, frame), ready(screen, kind)
            assert [sum(box.contains(match.center) for match in matches) for box in truth] == [1] * len(truth)
            assert len(matches) == len(truth), (seed, kind)


def test_the_server_gives_nothing_without_its_token():
    address = opnb.demo_url()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert b"<canvas" in direct.open(address).read()
    origin = address[: address.index("/grove-")]
    for path in ("/", "/main.js", address[len(origin) : address.index("?")] + "../server.py"):
        with pytest.raises(urllib.error.HTTPError, match="404"):
            direct.open(origin + path)
