from datetime import date, datetime

import pytest
from links.peers import orm

from hemoscope.core.errors import InputError
from hemoscope.links.orders import LisOrder, Person, read_orders


def message(kind, *segments):
    return "\r".join([f"MSH|^~\\&|LIS||||2027||{kind}|1|P|2.5.1", "PID|1||P1||O\\T\\Neil^Ann^B||19800101|F", *segments])


def test_an_orm_gives_the_patient_the_tube_and_the_priority():
    patient = Person("P1", "Doe, Jane", date(1980, 1, 1), "male", "ICU")
    assert read_orders(orm("S1").decode()) == [LisOrder(patient, "S1", "O-S1", "stat", "Grey, Ada")]
    assert read_orders(orm("S1", control="CA", priority="R").decode())[0].canceled


def test_an_oml_s_tube_may_follow_or_lead_its_orders():
    tubes = ["SPM|1|T1&LAB||BLD" + "|" * 13 + "202701020730", "SPM|2|^T2"]
    orders = [["ORC|NW|A", "TQ1|1||||||||S", "OBR|1|A||CBC"], ["ORC|NW|B", "OBR|1|B||CBC"]]
    for text in (
        message("OML^O21", *orders[0], tubes[0], *orders[1], tubes[1]),
        message("OML^O33", tubes[0], *orders[0], tubes[1], *orders[1]),
    ):
        assert [(o.specimen_id, o.order_id, o.priority, o.collected_at) for o in read_orders(text)] == [
            ("T1", "A", "stat", datetime(2027, 1, 2, 7, 30)),
            ("T2", "B", "routine", None),
        ]


def test_an_admission_only_describes_the_patient_and_a_merge_is_refused():
    patient = Person("P1", "O&Neil, Ann B", date(1980, 1, 1), "female", "W2")
    assert read_orders(message("ADT^A08", "PV1|1|I|W2")) == [LisOrder(patient)]
    with pytest.raises(InputError, match="never merged"):
        read_orders(message("ADT^A40", "MRG|P2"))
    with pytest.raises(InputError, match="query"):
        read_orders(message("ORM^O01", "ORC|RF||S1"))
    with pytest.raises(InputError, match="no patient"):
        read_orders("MSH|^~\\&|LIS||||2027||ORM^O01|1|P|2.5.1\rNTE|1")
