"""Messages that Kafka dropped before they were read are never passed over in silence."""

import pytest
from harness import records


@pytest.mark.parametrize("on_data_loss", ["stop", "skip"])
def test_retention_passes_the_offset(new_stream, on_data_loss):
    stream = new_stream(options={"on_data_loss": on_data_loss})
    stream.load(records(range(10)))
    stream.call("pause")
    stream.topic.produce(records(range(10, 30)))
    stream.topic.delete_records(before=20)
    stream.call("resume")
    if on_data_loss == "stop":
        assert "10-19" in stream.reaches("failed", failed_partition=0, messages=10).last_error
        stream.call("skip")
    stream.wait()
    assert stream.ids() == [*range(10), *range(20, 30)]
    (gap,) = stream.events("gap")
    assert "10-19" in gap.message


@pytest.mark.parametrize(("partitions", "each"), [(3, 4), (3, 25), (1, 25)])
def test_a_recreated_topic_stops_the_stream_until_a_reset(kafka, new_stream, partitions, each):
    stream = new_stream(topic=kafka.topic(3))
    stream.load(records(range(30)))
    stream.call("pause")
    stream.topic.delete()
    stream.topic.create(partitions)
    stream.topic.produce(records(range(30, 30 + partitions * each)))
    stream.call("resume")
    assert "replaced" in stream.reaches("failed", messages=30).last_error
    stream.reset("earliest")
    stream.wait()
    assert stream.ids() == list(range(30 + partitions * each))
