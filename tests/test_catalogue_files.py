"""Catalogues as shops export them, in files and in messages."""

from pathlib import Path

import pytest

from streams.errors import InputError
from streams.events.catalogue import decode_entries, encode_entries
from streams.logs.catalogue_file import read_catalogue


def read(text):
    Path("items").write_text(text)
    return read_catalogue(Path("items"))


def entry(item, **fields):
    return dict.fromkeys(("title", "url", "image", "category")) | {"item": item, "available": True} | fields


@pytest.mark.parametrize(
    "text",
    [
        'id,title,availability\n042,"The ""Mug""",out_of_stock',
        'sep=;\nExport; April\nStockCode;Description;Stock\n042; "The "Mug"";0',
        'SKU\tName\tIn stock?\n042\t"The \\"Mug\\""\tNo',
        'title;available\n042;"The ""Mug""";FALSE',
        '{"sku": "042", "name": "The \\"Mug\\"", "in_stock": false}',
        '[{"id": "042", "title": "The \\"Mug\\"", "availability": "https://schema.org/OutOfStock"}]',
    ],
)
def test_one_entry_in_the_usual_spellings(text):
    assert read(text).to_pylist() == [entry("042", title='The "Mug"', available=False)]


def test_an_item_is_available_unless_it_says_otherwise():
    assert read("id,availability\na,in stock\nb,\nc,preorder\nd,12")["available"].to_pylist() == [True] * 4
    assert read("sku\na").to_pylist() == [entry("a")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,available\na,yes\nb,ausverkauft", "Line 3.*availability"),
        ("id,title\na,Mug\nb,Mug, blue", "Line 3"),
        ("id,title\n4.00638E+12,Mug", "rounded"),
        ("title,link\nMug,x", "no column that is known as the item"),
        ("", "is empty"),
    ],
)
def test_a_doubtful_row_refuses_the_whole_catalogue(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_messages_take_the_item_from_their_key_and_a_null_value_removes_it():
    written = read("id,link,image_link,product_type\nc,u,i,Mugs")
    values = [b'{"name": "Mug"}', b"{", None, *encode_entries(written), b"{}"]
    entries, problems = decode_entries([b"a", b"x", b"b", b"other", None], values)
    assert entries.to_pylist() == [entry("a", title="Mug"), entry("b", available=None), *written.to_pylist()]
    assert problems.to_pylist() == [{"position": 1, "reason": "bad_json"}, {"position": 4, "reason": "no_item"}]


def test_epubs_titles_as_published(data):
    entries = read_catalogue(data / "epub" / "titles-as-published.csv")
    assert len(entries) == 838
    assert entries.to_pylist()[0] == entry("doc_256", title="WTO dispute settlement from an economic perspective")
