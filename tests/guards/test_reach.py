"""The classifier alone: nothing here opens a connection or asks a real resolver."""

from ipaddress import IPv4Address, ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from opnb import BadArgument, Blocked
from opnb.guards import RISKY_WORDS, Reach, addresses
from opnb.guards.risky_words import first_of, without

PUBLIC = "93.184.215.14"


@pytest.fixture(autouse=True)
def names(monkeypatch):
    names = {"mixed.test": [PUBLIC, "10.0.0.1"], "six.test": ["fd00::1"], "gone.test": []}
    monkeypatch.setattr(addresses, "resolve", lambda host: [*map(ip_address, names.get(host, [PUBLIC]))])
    monkeypatch.setattr("opnb.guards.url_policy.getproxies", dict)


PRIVATE = (
    "localhost LOCALHOST. a.b.localhost 127.0.0.1 127.1 2130706433 0x7f.1 0177.0.0.1 0.0.0.0 0 10.1.2.3 "
    "172.16.0.1 172.31.255.255 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 [::1] [::] [fe80::1] [fc00::1] "
    "[fec0::1] [::ffff:127.0.0.1] [64:ff9b::a00:1] [2002:a00:1::] %31%32%37.0.0.1 ①②⑦.0.0.1 127。0。0。1 "
    "example.com@127.0.0.1 127.0.0.1\\@example.com mixed.test six.test"
)


@pytest.mark.parametrize("host", PRIVATE.split())
def test_private_hosts_are_blocked_however_they_are_written(host):
    for scheme in "http", "wss":
        with pytest.raises(Blocked, match="private"):
            Reach().check(f"{scheme}://{host}/x")


@pytest.mark.parametrize(
    "host", [PUBLIC, "172.32.0.1", "10.example.com", "localhost.example.com", "[2606:4700::1]", "bücher.test"]
)
def test_public_hosts_pass(host):
    assert Reach().check(f"https://{host}/")


@given(st.integers(0, 2**32 - 1).map(IPv4Address))
def test_every_spelling_of_an_address_is_judged_alike(address):
    spellings = [str(address), str(int(address)), hex(int(address)), f"::ffff:{address}"]
    assert len({addresses.is_private(addresses.literal(each)) for each in spellings}) == 1


NOT_WEB = (
    "file:///tmp/x chrome://version view-source:http://example.com javascript://example.com/%0a1 about:gpu "
    "data:text/html,x ftp://example.com /relative //example.com http:// http://example.com:99999"
)


@pytest.mark.parametrize("url", NOT_WEB.split())
def test_only_web_addresses_pass_even_where_local_ones_are_allowed(url):
    with pytest.raises(Blocked, match="not an http"):
        Reach(local=True).check(url)


def test_a_name_that_does_not_resolve_is_blocked():
    with pytest.raises(Blocked, match="does not resolve"):
        Reach().check("http://gone.test")


def test_an_opened_origin_allows_its_own_port_alone():
    reach = Reach(opened=lambda: ["http://127.0.0.1:8000"])
    reach.check("http://127.0.0.1:8000/page")
    reach.check("ws://127.0.0.1:8000")
    for url in "http://127.0.0.1:8888", "http://127.0.0.1", "http://127.0.0.2:8000":
        with pytest.raises(Blocked):
            reach.check(url)


def test_an_opened_file_may_load_its_assets_but_opens_no_other_file():
    reach = Reach(opened=lambda: ["file:///games/one/index.html"])
    reach.check("file:///games/one/index.html#level")
    reach.check("file:///games/one/art/tree.png", document=False)
    for url, document in ("file:///games/one/notes.txt", True), ("file:///games/one/../two.js", False):
        with pytest.raises(Blocked):
            reach.check(url, document=document)


@pytest.mark.parametrize(
    "sites", ["Example.com, other.test", ["https://www.example.com/shop"], ["*.example.com"]]
)
def test_sites_confine_pages_but_not_what_they_load(sites):
    reach = Reach(sites)
    reach.check("https://example.com")
    reach.check("http://shop.EXAMPLE.com:8080/")
    reach.check("https://cdn.test/a.js", document=False)
    for url in "https://notexample.com", "https://example.com.cdn.test", "https://example.com@cdn.test":
        with pytest.raises(Blocked, match="sites of this task"):
            reach.check(url)


def test_sites_never_allow_a_private_address_and_must_be_hosts():
    with pytest.raises(Blocked, match="private"):
        Reach(["localhost"]).check("http://localhost:8000")
    with pytest.raises(BadArgument, match="host names"):
        Reach(["my bank"])
    for odd in 3, [None]:
        with pytest.raises(BadArgument, match="list of strings"):
            Reach(odd)


@pytest.mark.parametrize(
    ("label", "word"),
    [
        *[("Pay now", "pay"), ("DELETE", "delete"), ("De\u00adlete…", "delete"), ("Ｂｕｙ", "buy")],
        *[("Withdraw-10", "withdraw"), ("Sell5", "sell"), ("Place order", "order")],
        *[(label, None) for label in ("Best sellers", "Borders", "Sender", "PayPal help", "Deleted items")],
    ],
)
def test_words_match_whole(label, word):
    assert first_of(RISKY_WORDS, label) == word


def test_check_out_in_two_words_is_a_checkout():
    labels = "Check out", "Check-out now", "Check out (3 items)", "Check out our blog"
    assert [first_of(RISKY_WORDS, label) for label in labels] == [*["checkout"] * 3, None]


SAYING = {
    "delete": """Konto LÖSCHEN | lo\u0308schen | loschen | Supprimer | Eliminar cuenta | Excluir | Usuń konto
        | HESABI SİL | Удалить аккаунт | ΔΙΑΓΡΑΦΗ | حَذْف الحساب | מחק | खाता हटाएं | Xóa | ลบบัญชี
        | 删除账户 | 删 除 | アカウントを削除する | 삭제하기 | 🗑 | 🗑️ All""",
    "pay": """Jetzt bezahlen | Payer 12 € | Pagar ahora | Zapłać | Оплатить | ادفع الآن | Thanh toán
        | 立即支付 | 支払う | 결제하기 | 💳""",
    "buy": """Kaufen | Acheter | Comprar | Acquista ora | Köp | SATIN AL | Купить | अभी खरीदें | Beli
        | 立即购买 | 今すぐ購入 | 🛒 2""",
    "send": "Absenden | Envoyer | Invia | Wyślij | Отправить | إرسال | Kirim | 发送 | 送信 | 보내기 | ➤",
    None: """Abbrechen | Wissen | Zahlen | Verkäufer | Annuler | Meilleures ventes | Pagina 2 | Ordenar por
        | Cancelar | Отмена | Отправленные | Ban user | Ode to joy | GUI | Sat | Silver | 已发送 | 购买记录
        | 送信済み | 注文履歴 | 주문 내역 | อัลบั้ม | 取消 | × | ✕ | ❌ | ➤ Next | 💳 Cards""",
}


def test_other_languages_and_symbols_count_as_the_english_word():
    expected = {label: word for word, labels in SAYING.items() for label in labels.split("|")}
    assert {label: first_of(RISKY_WORDS, label) for label in expected} == expected


def test_allowing_a_word_in_one_language_allows_it_in_all():
    assert without(["sell", "send", "pay"], ["SELL", "Envoyer"]) == ["pay"]
