import asyncio

from gensearch_server.scheduling.messages import Result
from gensearch_server.workers.outbox import Outbox

FOR_EVER = 600


def put_results(outbox, keys, size=1, searches_left=1_000, wait_seconds=FOR_EVER):
    for key in keys:
        outbox.put_later(key, Result(bytes(size), 0), searches_left, wait_seconds)


def keys_of_reports(outbox):
    reports = iter(lambda: asyncio.run(outbox.take(0)), [])
    return [[key for key, _ in report] for report in reports]


def test_immediate_events_go_first_and_a_report_has_a_limit():
    outbox = Outbox()
    put_results(outbox, range(70))
    outbox.put_now(100, Result(b"", 0))
    assert keys_of_reports(outbox) == [[100, *range(64)], [*range(64, 70)]]


def test_large_results_are_spread_over_reports():
    outbox = Outbox()
    put_results(outbox, range(3), size=5 * 2**20)
    assert keys_of_reports(outbox) == [[0, 1], [2]]


def test_a_cancelled_search_is_not_reported():
    outbox = Outbox()
    for key in (1, 2, 1):
        outbox.put_now(key, Result(b"", 0))
    put_results(outbox, [3, 4])
    outbox.drop({1, 4})
    assert keys_of_reports(outbox) == [[2, 3]]


def test_results_wait_for_others_until_the_earliest_deadline_or_until_the_worker_runs_short():
    async def keys_once_released_by(**second_result):
        outbox = Outbox()
        put_results(outbox, [1])
        report = asyncio.create_task(outbox.take(FOR_EVER))
        await asyncio.sleep(0.05)
        assert not report.done()
        put_results(outbox, [2], **second_result)
        return [key for key, _ in await asyncio.wait_for(report, 30)]

    assert asyncio.run(keys_once_released_by(wait_seconds=0.01)) == [1, 2]
    assert asyncio.run(keys_once_released_by(searches_left=2)) == [1, 2]
