"""Only committed messages load, and what transactions leave in a topic is no lag."""

from harness import eventually, records


def test_a_transaction_marker_is_neither_lag_nor_loss(stream):
    with stream.topic.transaction(records([1, 2, 3])):
        pass
    stream.wait()
    assert (stream.ids(), stream.offsets()) == ([1, 2, 3], [4])
    stream.reaches("running", lag=0, messages=3)
    stream.call("stop")
    stream.topic.delete_records(before=4)
    stream.call("start")
    stream.load(records([4]))
    assert stream.ids() == [1, 2, 3, 4]


def test_aborted_and_open_transactions_do_not_load(stream):
    for ids, abort in ([1, 2], False), ([3, 4], True), ([5], False):
        with stream.topic.transaction(records(ids), abort):
            pass
    with stream.topic.transaction(records([6])):
        eventually(stream.ids, [1, 2, 5])
        stream.call("stop")
        stream.call("start")
        stream.wait()
        assert stream.ids() == [1, 2, 5]
    with stream.topic.transaction(records([7]), abort=True):
        pass
    stream.wait()
    assert (stream.ids(), stream.offsets()) == ([1, 2, 5, 6], stream.topic.ends())
    stream.reaches("running", lag=0, messages=4)
