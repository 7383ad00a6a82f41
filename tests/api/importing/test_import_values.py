"""No value changes on its way in: it is kept, or refused with advice that keeps it."""

import json
import random
from decimal import Decimal

import pytest
from harness import rounds
from import_harness import ImportedTable, column_of, json_column_of

KEY = ("--key", "id")
TOO_FINE = "99999999999999.99"


@pytest.fixture
def t(sheaf, typed_api, table, tmp_path):
    return ImportedTable(sheaf, typed_api, table, tmp_path)


ONES = ["1"] * 4
AS_TEXT = "--type v=string"


@pytest.mark.parametrize(
    ("content", "advice", "last"),
    [
        (column_of("nan", TOO_FINE), AS_TEXT, TOO_FINE),
        (column_of("1e300", TOO_FINE), "--round v", 99999999999999.98),
        (column_of("0." + "3" * 39), AS_TEXT, "0." + "3" * 39),
        (column_of("4.9e-324"), AS_TEXT, "4.9e-324"),
        (column_of(*ONES, "$12"), AS_TEXT, "$12"),
        (column_of(*ONES, "$12"), "--type v=long", 12),
        (column_of(*ONES, '"12"'), AS_TEXT, "12"),
        (column_of(*ONES, '"NA"'), AS_TEXT, "NA"),
        (column_of(*ONES, '"NA"'), "--null NA", None),
        (column_of(1, '""'), "--null ", None),
        (column_of(1, '""'), AS_TEXT, ""),
        (column_of("1.5", "2.5", '"3,5"'), AS_TEXT, "3,5"),
        (column_of('"1,2"'), AS_TEXT, "1,2"),
        (column_of("24.06.23"), AS_TEXT, "24.06.23"),
        (column_of("24.06.23"), "--date-order dmy", "2023-06-24"),
        (column_of(*["2024-01-31 10:00"] * 4, "infinity"), AS_TEXT, "infinity"),
        (column_of(" a "), "--blanks keep", " a "),
        (column_of("a", " "), "--blanks keep", " "),
        (column_of(' "a,b"'), "--blanks trim", "a,b"),
        (column_of("'=1+1"), "--guards keep", "'=1+1"),
        (column_of("'=1+1"), "--guards strip", "=1+1"),
        (column_of('"\'=a,b"'), "--guards keep", "'=a,b"),
        (column_of('"=""007"""'), "--guards keep", '="007"'),
        (column_of('"=""007"""'), "--guards strip", "007"),
        ('"id","v"\n"1","1.10"\n', AS_TEXT, "1.10"),
        ('"id","v"\n"1","1.10"\n', "--type v=double", 1.1),
        ('"id","v"\n"a",""\n', "--quoted-text", ""),
        ('"id","v"\n"a",""\n', "--null ", None),
        ("id\tv\n1\tC:\\temp\n", "--format tsv", "C:\\temp"),
        ("id\tv\n1\tC:\\temp\n", "--format postgres", "C:\temp"),
        ('id\tv\n1\t"a"\n', "--format postgres", '"a"'),
        (json_column_of("1e-999"), AS_TEXT, "1e-999"),
        (json_column_of("[1e-999]"), AS_TEXT, "[1e-999]"),
        (json_column_of('{"$time": "noon"}'), AS_TEXT, '{"$time":"noon"}'),
    ],
    ids=lambda value: value if str(value).startswith("--") else "",
)
def test_the_advice_of_a_refusal_works(t, content, advice, last):
    message = t.follows(content, [advice], *KEY)
    assert "column 'v'" in message or "column 3" in message
    assert json.dumps(t.column("v")[-1]) == json.dumps(last)


@pytest.mark.parametrize(
    ("content", "advice", "last"),
    [
        (column_of(TOO_FINE), AS_TEXT, TOO_FINE),
        (column_of(TOO_FINE), "--round v", 99999999999999.98),
        (column_of("0.5", 2**53 + 1), AS_TEXT, str(2**53 + 1)),
        (column_of("0.5", 2**53 + 1), "--round v", 2.0**53),
        (json_column_of(TOO_FINE), AS_TEXT, TOO_FINE),
        (json_column_of('"a"', "1.10"), AS_TEXT, "1.10"),
        (json_column_of(*ONES, '""'), AS_TEXT, ""),
    ],
    ids=lambda value: value if str(value).startswith("--") else "",
)
def test_what_v3io_has_no_type_for_is_refused_with_advice_that_works(t, content, advice, last):
    assert "column 'v'" in t.follows(content, [advice], *KEY, "--v3io-names")
    assert json.dumps(t.column("v")[-1]) == json.dumps(last)


@pytest.mark.parametrize(
    ("kind", "cell"),
    [
        ("double", TOO_FINE),
        ("double", str(2**64 + 1)),
        ("decimal", "0." + "3" * 39),
        ("decimal", "1e126"),
        ("decimal", "nan"),
        ("long", "9007199254740993.0"),
        ("long", "1.00000000000000000001"),
        ("timestamp", "2024-01-31T00:00:00.1234567891Z"),
    ],
)
def test_a_stated_type_changes_no_digit(t, kind, cell):
    t.follows(column_of(cell), [AS_TEXT], *KEY, "--type", f"v={kind}")
    assert t.column("v") == [cell]


def test_quotes_mark_text_where_a_number_has_none(t):
    t.load('"id","ver","n"\n"a","1.10",1\n"b","1.1",2\n', *KEY)
    assert t.column("ver") == ["1.10", "1.1"]


@pytest.mark.parametrize("make_file", [column_of, json_column_of])
def test_a_number_keeps_its_digits_exactly_when_it_is_accepted(t, make_file):
    choose = random.Random(3)

    def any_number():
        digits = str(choose.randrange(1, 10 ** choose.choice([3, 15, 16, 16, 17, 17, 18, 25])))
        point = choose.randrange(1, len(digits) + 1)
        exponent = choose.choice(["", "", f"e{choose.randrange(-320, 280)}"])
        zeros = "0" * choose.randrange(4) if digits[point:] else "0"
        return f"{choose.choice(['', '-'])}{digits[:point]}.{digits[point:]}{zeros}{exponent}"

    numbers = [any_number() for _ in range(rounds(2000))]
    t.load(make_file(*numbers), *KEY, "--skip-bad-rows", "--type", "v=double")
    kept = {i: Decimal(n) for i, n in enumerate(numbers) if Decimal(repr(float(n))) == Decimal(n)}
    assert len(numbers) / 4 < len(kept) < len(numbers) * 3 / 4
    rows = [json.loads(line, parse_float=Decimal) for line in t.query().splitlines()]
    assert {row["id"]: row["v"] for row in rows} == kept


@pytest.mark.parametrize(
    ("first", "second"),
    [("12345", "01234"), ("1", "far"), ("0.5", TOO_FINE), ("true", "2"), (str(2**53 + 1), "0.5")],
)
def test_a_cell_that_the_tables_type_would_change_can_be_kept(t, first, second):
    t.load(f"id,zip\na,{first}\n", *KEY)
    before = t.rows()
    advice = ["--rename Zip=zip_text", "--type zip_text=string"]
    message = t.follows(f"id,Zip\nb,{second}\n", advice)
    assert t.rows() == [*before, {"id": "b", "zip_text": second}]

    assert "a new table with --type zip=string" in message and "zip=double" not in message
    anew = t.sibling("anew")
    for row in (f"a,{first}", f"b,{second}"):
        anew.load(f"id,zip\n{row}\n", *KEY, "--type", "zip=string")
    assert anew.column("zip") == [first, second]


def test_a_key_that_the_tables_type_would_change_needs_a_new_table(t):
    t.load("id\n12345\n", *KEY)
    message = t.refuses("id\n01234\n")
    assert "a new table with --type id=string" in message and "--rename" not in message


@pytest.mark.parametrize("make_file", [column_of, json_column_of])
def test_a_column_in_which_a_double_would_change_a_digit_is_exact(t, make_file):
    choose = random.Random(5)

    def any_number():
        digits = str(choose.randrange(1, 10 ** choose.choice([2, 15, 17, 25, 38])))
        point = choose.randrange(1, min(len(digits), 18) + 1)
        exponent = choose.choice(["", "", f"e{choose.randrange(-90, 90)}", "E+2"])
        return f"{choose.choice(['', '-'])}{digits[:point]}.{digits[point:]}0{exponent}"

    numbers = [TOO_FINE, "7", *(any_number() for _ in range(rounds(500)))]
    remarks = t.load(make_file(*numbers), *KEY)
    assert f"'v' is decimal, as a double would change '{TOO_FINE}'" in remarks
    assert [Decimal(value["DEC"]) for value in t.stored("v")] == list(map(Decimal, numbers))


@pytest.mark.parametrize(
    ("cells", "values", "scale"),
    [
        (["19.90", "5", "-0.10", "NA"], ["19.9", "5", "-0.1", None], 2),
        (['"$1,234.500"', "(0.25)", "007", "1e-4"], ["1234.5", "-0.25", "7", "0.0001"], 4),
        (['"1.234,50 €"', '"\u22120,5"'], ["1234.5", "-0.5"], 2),
        ([2**64 + 1, "-0"], [str(2**64 + 1), "0"], 0),
    ],
)
def test_a_decimal_column_has_the_scale_of_its_cells(t, cells, values, scale):
    t.load(column_of(*cells), *KEY, "--type", "v=decimal")
    assert t.stored("v") == [value and {"DEC": value} for value in values]
    assert t.state()[0]["Schema"]["fields"][1]["scale"] == scale


def test_a_later_file_keeps_a_column_exact_and_raises_its_scale_only_as_needed(t):
    t.load("id,v\n0,19.99\n", *KEY, "--type", "v=decimal")
    t.load(f"id,v\n1,0.1250000\n2,{2**64}\n")
    assert t.stored("v") == [{"DEC": text} for text in ("19.99", "0.125", str(2**64))]
    assert t.state()[0]["Schema"]["fields"][1]["scale"] == 3


@pytest.mark.parametrize("make_file", [column_of, json_column_of])
def test_integers_past_64_bits_stay_text(t, make_file):
    t.load(make_file(1, 2**64 + 1), *KEY)
    assert t.stored("v") == [{"S": "1"}, {"S": str(2**64 + 1)}]


def test_a_column_of_longs_becomes_decimal_rather_than_lose_a_digit(t):
    t.load(f"id,v,w\n0,1,{2**53 + 1}\n", *KEY)
    t.follows(f"id,v,w\n1,{TOO_FINE},0.5\n", ["--type w=decimal"])
    assert t.types() == {"id": "long", "v": "decimal", "w": "decimal"}
    assert t.query("--filter", "id == 1") == f'{{"id":1,"v":{TOO_FINE},"w":0.5}}\n'


def test_whole_numbers_with_a_point_do_not_widen_a_column(t):
    t.load(f"id,n\na,{2**53 + 1}\n", *KEY)
    t.load("id,n\nb,2.0\nc,1e+05\n")
    assert json.dumps(t.column("n")) == json.dumps([2**53 + 1, 2, 100000])


def test_a_column_of_text_does_not_respell_the_dates_of_a_later_file(t):
    t.load("id,v\na,31/01/2024\n", *KEY, "--type", "v=string")
    t.load("id,v\nb,30/01/2024\n")
    assert t.column("v") == ["31/01/2024", "30/01/2024"]


def test_sorting_keys_that_name_one_item_can_be_kept_apart(t):
    t.follows("id,v\na,1.1\na,1.10\n", [AS_TEXT], *KEY, "--sorting-key", "v")
    assert sorted(t.column("v")) == ["1.1", "1.10"]


def test_advice_works_for_a_column_whose_name_a_shell_would_split(t):
    t.follows(f"id,-it's $v=\n1,{TOO_FINE}\n", ["--type -it's $v==string"], *KEY, "--v3io-names")
    assert t.column("-it's $v=") == [TOO_FINE]


@pytest.mark.parametrize(
    ("value", "complaint"),
    [
        ("1e-999", "range"),
        ("[0." + "3" * 39 + "]", "38"),
        (f'{{"$double": "{2**53 + 1}"}}', "more digits than a double keeps"),
        ('{"$time": "2024-01-31T00:00:00.1234567891Z"}', "finer than a nanosecond"),
        ('{"$time": "2016-12-31T23:59:60Z"}', "leap second"),
    ],
)
def test_the_commands_that_take_json_change_no_digit(t, sheaf, value, complaint):
    item = f'{{"v": {value}}}'
    for words in [
        ["put", f"{t.path}/k", item],
        ["update", f"{t.path}/k", "v = :v", "--value", f"v={value}"],
        ["transact", t.path, f'[{{"Put": {{"Key": "k", "Item": {item}}}}}]'],
    ]:
        assert complaint in sheaf.fails(*words)
    assert t.state() is None
