import pytest

from fanboard_domain.errors import Invalid
from fanboard_domain.ledger.canonical import canonical_json
from fanboard_domain.ledger.envelope import parse_call
from fanboard_domain.ledger.times import in_utc
from tests.ledger.stories import artifact, envelope, ref


def indexing(**members):
    return envelope("indexArtifacts", artifacts=[artifact("k-1", **members)])


def test_an_artifact_has_trestles_id():
    [given] = parse_call(indexing(metadata={"b": 1, "10": 2.0, "9": 3}, extra=1)).arguments.artifacts
    assert given.content_id() == "5fdf571f7d87ca07b97afca19b317dac7d5b9f8b9fb809463d2eede5b49a727c"


@pytest.mark.parametrize(
    ("value", "spelling"),
    [
        (
            [1.0, -0.0, 1e21, 1e20, 1e-7, 1e-6, 1.5e300],
            "[1,0,1e+21,100000000000000000000,1e-7,0.000001,1.5e+300]",
        ),
        ([2**53, 2**64], "[9007199254740992,18446744073709552000]"),
        (
            dict.fromkeys(["4294967295", "4294967294", "01", "2"], 0),
            '{"2":0,"4294967294":0,"01":0,"4294967295":0}',
        ),
        ({"\uffff": 0, "😀": 0}, '{"😀":0,"\uffff":0}'),
        ("\x00\x1f\x7f\u2028\n/", '"\\u0000\\u001f\x7f\u2028\\n/"'),
    ],
)
def test_canonical_json_is_spelt_as_javascript_spells_it(value, spelling):
    assert canonical_json(value) == spelling


@pytest.mark.parametrize(
    ("sent", "stored"),
    [
        ("2031-03-01T09:30Z", "2031-03-01T09:30:00.000Z"),
        ("2031-03-01T00:00:00.9999+23:59", "2031-02-28T00:01:00.999Z"),
        ("2031-12-31T24:00:00Z", "2032-01-01T00:00:00.000Z"),
        ("0000-02-29T00:00-00:30", "0000-02-29T00:30:00.000Z"),
    ],
)
def test_a_time_is_cut_to_the_millisecond_in_utc(sent, stored):
    assert in_utc(sent) == stored


@pytest.mark.parametrize(
    "sent",
    [
        *(
            f"2031-03-01{rest}"
            for rest in (" 09:30Z", "t09:30Z", "T09:30z", "T09:30+0200", "T09:30+02", "T09Z")
        ),
        *(
            f"2031-03-01T{rest}"
            for rest in ("09:30:60Z", "09:30:00,5Z", "09:30Z\n", "24:00:01Z", "09:30+24:00")
        ),
        "2031-02-30T09:30Z",
        "9999-12-31T23:30-01:00",
        "0000-01-01T00:30+01:00",
    ],
)
def test_other_times_are_refused(sent):
    with pytest.raises(Invalid, match="observedAt"):
        parse_call(envelope("observeSession", session=ref("s"), state="idle", observedAt=sent))


@pytest.mark.parametrize(
    ("bad", "named"),
    [
        ([], "envelope"),
        ({"operation": "listUnits"}, "arguments"),
        ({"operation": ["listUnits"], "arguments": {}}, "operation"),
        (envelope("listUnits", actor=None), "actor"),
        (envelope("listUnits", status=None), "status"),
        *((envelope("listUnits", offset=offset), "offset") for offset in (True, "2", 1.5, 2**53)),
        *((envelope("getUnit", id=blank), "id") for blank in ("", "\ufeff", "\xa0\u3000\n")),
        (envelope("getSession", ref={"provider": "p", "session_id": "s"}), "sessionId"),
        (envelope("registerSession", ref=ref("s")) | {"requestId": 7}, "requestId"),
        (envelope("registerSession", " ", ref=ref("s")), "requestId"),
        (indexing(metadata=[]), "metadata"),
        (indexing(locator=float("inf")), "finite"),
        (envelope("indexArtifacts", artifacts=[artifact("s") | {"text": None}]), "text"),
    ],
)
def test_a_bad_shape_is_refused_by_name(bad, named):
    with pytest.raises(Invalid, match=named):
        parse_call(bad)


@pytest.mark.parametrize(
    "good",
    [
        *(envelope("getUnit", id=filled) for filled in ("\x85", "\x1c", "\u200b")),
        *(envelope("listUnits", offset=offset) for offset in (None, 2.0, 2**53 - 1)),
        envelope("listUnits", unknown={"actor": "x"}) | {"requestId": [None]},
    ],
)
def test_reads_that_only_look_odd_are_accepted(good):
    assert parse_call(good).request_id is None


def test_a_fingerprint_covers_the_defaulted_input_without_unknown_members():
    plain, padded, other = indexing(), indexing(metadata=None, extra=1), indexing(text="")
    first, second, third = (parse_call(call).arguments.fingerprint() for call in (plain, padded, other))
    assert first == second != third
