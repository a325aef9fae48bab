"""The two protocols on real sockets, with a list in place of the store."""

import itertools
import random
import subprocess
import sys
from contextlib import suppress

import pytest
from links.peers import ACK, ENQ, EOT, NAK, dial, frame, oru, say, send_astm, send_hl7, until

from hemoscope.core.errors import InputError
from hemoscope.links import astm, mllp, simulator
from hemoscope.links.access import Access
from hemoscope.links.fingerprint import fingerprint
from hemoscope.links.incoming import NotKept
from hemoscope.links.listener import Listener

H, L = b"H|\\^&|||XN\r", b"L|1|N\r"


def patient(number):
    return b"P|%d||P%d\rO|1|S%d\rR|1|^^^HGB|14|g/dL\r" % (number, number, number)


class Inbox(list):
    full = False

    def __call__(self, messages):
        if self.full:
            raise NotKept
        self.extend(messages)


@pytest.fixture
def inbox():
    return Inbox()


@pytest.fixture
def listen(inbox):
    started = []

    def start(protocol, **access):
        started.append(Listener(protocol.__name__[-4:], 0, Access(**access), protocol.answer, inbox))
        started[-1].start()
        return started[-1]

    yield start
    for listener in started:
        listener.stop()


def hung_up(connection):
    with suppress(ConnectionResetError):
        return connection.recv(100) == b""
    return True


def test_mllp_send_gets_an_acknowledgment_for_each_message(listen, inbox, tmp_path):
    messages = [oru("S1", number="A1"), oru("S2", number="A2")]
    (file := tmp_path / "day.hl7").write_bytes(b"\n".join(messages).replace(b"\r", b"\n"))
    command = [sys.executable, "-m", "hl7.client", "--loose", "-f", file, "-p", str(listen(mllp).port), "127.0.0.1"]
    replies = subprocess.check_output(command, timeout=60)
    assert b"MSA|AA|A1" in replies and b"MSA|AA|A2" in replies and b"|XN|LAB|" in replies
    assert [(each.content, each.problem) for each in inbox] == [(message, None) for message in messages]


def test_what_is_not_stored_is_not_accepted(listen, inbox):
    inbox.full = True
    assert send_hl7(listen(mllp).port, oru("S1"))[0].startswith("MSA|AR|1|It could not be stored")


def test_what_is_no_result_is_refused_and_kept_with_its_cause(listen, inbox):
    query = oru("S1").replace(b"ORU^R01", b"QRY^Q02")
    assert [reply[:6] for reply in send_hl7(listen(mllp).port, b"hello", query, oru("S1"))] == [
        *["MSA|AR"] * 2,
        "MSA|AA",
    ]
    assert "not HL7" in inbox[0].problem and "QRY" in inbox[1].problem


@pytest.mark.parametrize("seed", range(5))
def test_blocks_may_be_split_and_joined_anywhere(listen, inbox, seed):
    chance, messages = random.Random(seed), [oru(f"S{n}", number=n) for n in range(6)]
    stream = b"".join(chance.choice([b"", b"\x02", b"\n"]) + b"\x0b" + each + b"\x1c\r" for each in messages)
    cuts = [0, *sorted(chance.sample(range(len(stream)), 30)), len(stream)]
    with dial(listen(mllp).port) as connection:
        for start, end in itertools.pairwise(cuts):
            connection.sendall(stream[start:end])
        until(lambda: len(inbox) == 6)
    assert [each.content for each in inbox] == messages


def test_half_a_message_is_kept_as_such_and_never_joins_the_next(listen, inbox):
    with dial(listen(mllp, transfer_s=0.3).port) as connection:
        connection.sendall(b"\x0bMSH|half\x0b" + oru("S1") + b"\x1c\r\x0bMSH|stalled")
        assert b"MSA|AA" in connection.recv(1000) and hung_up(connection)
    assert [(each.content[:11], bool(each.problem)) for each in inbox] == [
        (b"MSH|half", True),
        (b"MSH|^~\\&|XN", False),
        (b"MSH|stalled", True),
    ]


@pytest.mark.parametrize(("protocol", "message"), [(mllp, oru("S1")), (astm, H + patient(1) + L)])
def test_a_sender_without_framing_is_named(listen, inbox, protocol, message):
    with dial(listen(protocol).port) as connection:
        connection.sendall(message)
    assert "It came without" in until(lambda: inbox)[0].problem


def test_a_message_over_the_limit_is_refused(listen, inbox):
    with dial(listen(mllp, max_mb=1).port) as connection, suppress(ConnectionError):
        connection.sendall(b"\x0b" + oru("S1") + b"x" * (1 << 20))
        assert b"MSA|AR|1|It is larger than 1 MB" in connection.recv(1000)
    assert "larger than 1 MB" in until(lambda: inbox)[0].problem and len(inbox[0].content) < 100_000


@pytest.mark.parametrize("protocol", [mllp, astm])
def test_idle_and_unlisted_and_web_callers_are_hung_up_on(listen, inbox, protocol):
    with dial(listen(protocol, idle_s=0.1).port) as connection:
        assert hung_up(connection)
    with dial((listener := listen(protocol, allowed=("127.0.0.2",))).port) as connection:
        assert hung_up(connection) and "127.0.0.1 was refused" in listener.trouble.text
    with dial(listen(protocol).port) as connection:
        connection.sendall(b"POST / HTTP/1.1\r\n\r\n\x05\x0b" + oru("S1") + b"\x1c\r")
        assert hung_up(connection)
    assert not inbox


def test_forgotten_connections_do_not_lock_an_analyzer_out(listen):
    listener = listen(mllp, max_connections=2)
    with dial(listener.port) as first, dial(listener.port):
        assert send_hl7(listener.port, oru("S1")) == ["MSA|AA|1"] and hung_up(first)


def test_off_loopback_addresses_must_be_listed():
    for allowed in ((), ("0.0.0.0/0",), ("analyzer",)):
        with pytest.raises(InputError, match="--allow"):
            Access("0.0.0.0", allowed)
    access = Access("0.0.0.0", ("10.0.0.21, 10.0.1.0/28",))
    assert [access.admits(each) for each in ("10.0.0.21", "10.0.1.9", "10.0.0.22", "::1")] == [True, True, False, False]


def test_astm_refuses_damaged_and_misnumbered_frames_and_takes_a_repeat_once(listen, inbox):
    with dial(listen(astm).port) as connection:
        assert say(connection, ENQ) == say(connection, frame(1, H)) == ACK
        good = frame(2, patient(1))
        assert say(connection, good.replace(b"14", b"41").replace(b"S1", b"S2")) == NAK
        assert say(connection, frame(4, patient(1))) == say(connection, frame(1, patient(1))) == NAK
        assert say(connection, good) == say(connection, good) == ACK
        inbox.full = True
        assert say(connection, frame(3, L)) == NAK
        inbox.full = False
        assert say(connection, frame(3, L)) == ACK
        assert [(each.content, each.problem) for each in inbox] == [(H + patient(1), None)]


@pytest.mark.parametrize("seed", range(5))
def test_astm_records_may_be_cut_into_frames_anywhere(listen, inbox, seed):
    chance, message = random.Random(seed), H + patient(1) + patient(2) + L + H + patient(3) + L
    cuts = [0, *sorted(chance.sample(range(1, len(message)), 4 * seed)), len(message)]
    with dial(listen(astm).port) as connection:
        assert say(connection, ENQ) == ACK
        for number, (start, end) in enumerate(itertools.pairwise(cuts), 1):
            assert say(connection, frame(number, message[start:end], last=end == len(message))) == ACK
    assert [each.content for each in inbox] == [H + patient(number) for number in (1, 2, 3)]


@pytest.mark.parametrize("ending", [EOT, ENQ, b""])
def test_a_broken_transfer_keeps_its_whole_patients_and_frees_the_line(listen, inbox, ending):
    with dial(listen(astm, transfer_s=0.5).port) as connection:
        connection.sendall(ENQ + frame(1, H + patient(1)) + frame(2, patient(2)) + ending)
        until(lambda: len(inbox) == 2)
        connection.sendall(ENQ + frame(1, H + patient(2) + L) + EOT)
        until(lambda: len(inbox) == 3)
    assert [(each.content, bool(each.problem)) for each in inbox] == [
        (H + patient(1), False),
        (H + patient(2), True),
        (H + patient(2), False),
    ]


def test_the_simulator_speaks_both_protocols(listen, inbox):
    tube = next(simulator.tubes(0))
    for protocol, link in ((mllp, "mllp"), (astm, "astm")):
        with simulator.analyzer(link, listen(protocol).port) as send:
            assert send(tube)
    assert send_astm(listen(astm).port, simulator.astm_result(tube)) == {ACK}
    assert [each.problem for each in inbox] == [None] * 4
    assert fingerprint(inbox[2].content) == fingerprint(inbox[3].content)


def test_a_repeat_is_known_by_its_content_and_not_its_number():
    message = oru("S1", number=1)
    again = message.replace(b"|||20270102080000||ORU^R01|1|", b"|||20270102090000||ORU^R01|2|").replace(b"\r", b"\r\n")
    assert fingerprint(message) == fingerprint(again) != fingerprint(oru("S2", number=1))
    assert fingerprint(H + patient(2)) == fingerprint(H + patient(2).replace(b"P|2", b"P|1") + L)
    assert fingerprint(H + patient(2)) != fingerprint(H + patient(1))
