"""What a grown output topic needs."""

from tests.kafka import logs


def test_growing_the_output_topics_stops_no_worker_and_moves_no_list(site):
    site.create_inputs()
    worker = site.start_ready()
    grown = list(map(site.topics.output, ("scores", "recommendations")))
    site.admin.create_partitions(dict.fromkeys([*grown, site.topics.clicks], 4))
    site.wait_until(lambda: len(worker.partitions()) > 7)
    site.send([logs.event(f"s{number // 2}", 0, f"i{number}") for number in range(40)])
    site.wait_for("scores", 40)
    worker.stop()
    site.drain()
    assert [end > 0 for end in site.offsets(grown[1])] == [True, True, False, False]
