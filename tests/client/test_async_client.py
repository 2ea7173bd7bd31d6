import asyncio
from contextlib import aclosing, closing

import pytest

from gensearch_client import AsyncClient, Client, NoSuchJobError
from gensearch_core.errors import InputError
from gensearch_core.solution import Failure
from tests.server.examples import TINY, assert_same_solution, ring
from tests.server.process import eventually


def run(server, scenario):
    async def connected():
        async with AsyncClient(server.address) as client:
            return await scenario(client)

    return asyncio.run(connected())


def test_it_gives_what_the_blocking_client_gives(server):
    items = [ring(0), Failure("blank", "is blank"), ring(1)]
    strokes = [ring().dots[:5]]

    async def scenario(client):
        singles = await asyncio.gather(*(client.solve(item, "mnist", seed=4, **TINY) for item in items[::2]))
        in_set = [result async for result in client.solve_set(items, "mnist", seed=4, **TINY)]
        job = await client.jobs.submit(items, "mnist", seeds=[4], **TINY)
        in_job = [result async for result in client.jobs.fetch(job.id, wait=True)]
        assert in_set[1] == in_job[1] == items[1]
        assert (await client.jobs.cancel(job.id)).state == "done"
        assert job.id in [each.id async for each in client.jobs.list()]
        await client.jobs.delete(job.id)
        with pytest.raises(NoSuchJobError):
            await client.jobs.get(job.id)
        return (
            [singles, in_set[::2], in_job[::2]],
            await client.list_models(),
            await client.compare(ring(), strokes, strokes),
        )

    ways, models, overlap = run(server, scenario)
    with Client(server.address) as client:
        assert (models, overlap) == (client.list_models(), client.compare(ring(), strokes, strokes))
        for solutions in ways:
            for solution, item in zip(solutions, items[::2], strict=True):
                assert_same_solution(solution, client.solve(item, "mnist", seed=4, **TINY))


def test_a_finished_set_is_not_logged_as_cancelled_by_either_client(server):
    async def scenario(client):
        async with aclosing(client.solve_set([ring()], "mnist", **TINY)) as results:
            await anext(results)

    earlier = len(server.log.read_text())
    run(server, scenario)
    with Client(server.address) as client, closing(client.solve_set([ring()], "mnist", **TINY)) as results:
        next(results)
    assert server.log.read_text()[earlier:].count("method=SolveSet code=OK") == 2


def test_a_refusal_raises_the_same_error(server):
    async def scenario(client):
        for call in (
            client.solve(ring(), "no"),
            anext(client.solve_set([ring()], "no")),
            client.jobs.submit([ring()], "no"),
        ):
            with pytest.raises(InputError, match=r"^model: "):
                await call

    run(server, scenario)


def test_cancelling_a_task_cancels_its_search(server):
    async def scenario(client):
        cancelled = server.log.read_text().count("code=CANCELLED")
        task = asyncio.create_task(client.solve(ring(), "mnist", population=2_000, generations=1_000))
        await asyncio.to_thread(eventually, lambda: server.metric("gensearch_searches_running"))
        task.cancel()
        await asyncio.to_thread(eventually, lambda: server.log.read_text().count("code=CANCELLED") > cancelled)
        assert server.metric("gensearch_searches_running") == 0

    run(server, scenario)
