from opnb.install.tutorials import QUICKSTART, lay_out


def test_laying_out_again_restores_what_is_missing_and_replaces_nothing(tmp_path):
    wanted = {tmp_path / path for path in (QUICKSTART, "maps/grove", "notebooks/bots/mines.py")}
    assert wanted <= set(lay_out(tmp_path))
    (tmp_path / "maps/grove/map.yaml").write_text("mine")
    (tmp_path / QUICKSTART).unlink()
    assert lay_out(tmp_path) == [tmp_path / QUICKSTART]
    assert (tmp_path / "maps/grove/map.yaml").read_text() == "mine"
